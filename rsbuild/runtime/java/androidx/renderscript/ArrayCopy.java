package androidx.renderscript;

import android.graphics.ImageFormat;
import androidx.renderscript.Element.DataType;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;

/** One copy between an allocation and an array of primitives, in either direction. */
final class ArrayCopy {
    enum Direction { FROM_ARRAY, TO_ARRAY }

    private final Allocation allocation;
    private final Direction direction;
    private final Object array;
    private final DataType arrayType;
    private final boolean padded; // the array has three lanes for the allocation's four
    private final int cellBytes; // in the array

    /** A checked copy demands an array of the element's own type. An unchecked one takes the bytes as they are. */
    ArrayCopy(Allocation allocation, Direction direction, Object array, boolean checked) {
        this(allocation, direction, array, checked, allocation.autoPadding);
    }

    /** A packer has laid its cells out as they are stored, whatever the allocation's padding. */
    static ArrayCopy ofPacker(Allocation allocation, FieldPacker packer) {
        return new ArrayCopy(allocation, Direction.FROM_ARRAY, packer.getData(), false, false);
    }

    private ArrayCopy(Allocation allocation, Direction direction, Object array, boolean checked, boolean autoPadding) {
        Element element = allocation.getElement();
        this.allocation = allocation;
        this.direction = direction;
        this.array = array;
        arrayType = typeOf(array);
        padded = autoPadding && element.getVectorSize() == 3 && element.getDataType().hasLanes();
        cellBytes = padded ? element.getBytesSize() / 4 * 3 : element.getBytesSize();
        if (checked && arrayType != arrayTypeFor(element.getDataType())) {
            String name = array.getClass().getSimpleName();
            throw new RSIllegalArgumentException("A " + name + " does not suit cells of " + element + ".");
        }
    }

    private static DataType typeOf(Object array) {
        if (array instanceof byte[]) return DataType.SIGNED_8;
        if (array instanceof short[]) return DataType.SIGNED_16;
        if (array instanceof int[]) return DataType.SIGNED_32;
        if (array instanceof long[]) return DataType.SIGNED_64;
        if (array instanceof float[]) return DataType.FLOAT_32;
        if (array instanceof double[]) return DataType.FLOAT_64;
        throw new RSIllegalArgumentException(array.getClass().getSimpleName() + " is not an array of numbers.");
    }

    /** Java has no unsigned numbers and no halves, so those travel as the signed integers of their size. */
    private static DataType arrayTypeFor(DataType type) {
        switch (type) {
            case UNSIGNED_8:
                return DataType.SIGNED_8;
            case UNSIGNED_16:
            case FLOAT_16:
                return DataType.SIGNED_16;
            case UNSIGNED_32:
                return DataType.SIGNED_32;
            case UNSIGNED_64:
                return DataType.SIGNED_64;
            default:
                return type;
        }
    }

    void whole() {
        if (!allocation.getType().isFrame()) {
            box(allocation.extent);
        } else if (allocation.getType().getYuv() == ImageFormat.YV12) {
            yv12();
        } else {
            transfer(Box.run(0, 0, 0, allocation.getBytesSize() / cellBytes)); // all three planes
        }
    }

    /** YV12 is stored with padded rows and V before U. RenderScript's arrays have no padding, and U before V. */
    private void yv12() {
        if (!(array instanceof byte[]) || cellBytes != 1 || Array.getLength(array) < allocation.getBytesSize()) {
            throw new RSIllegalArgumentException("This frame takes a byte[" + allocation.getBytesSize() + "].");
        }
        ByteBuffer storage = allocation.getByteBuffer().duplicate();
        Box luma = allocation.extent;
        Box chroma = Box.rectangle(0, 0, (luma.width + 1) / 2, (luma.height + 1) / 2);
        int lumaStride = (int) allocation.getStride();
        int startOfV = lumaStride * luma.height;
        int chromaBytes = (storage.capacity() - startOfV) / 2;
        int chromaStride = chromaBytes / chroma.height;
        int done = plane(storage, 0, lumaStride, luma, 0);
        done = plane(storage, startOfV + chromaBytes, chromaStride, chroma, done);
        plane(storage, startOfV, chromaStride, chroma, done);
        allocation.keepAlive();
    }

    /** Returns the index in the array at which the next plane starts. */
    private int plane(ByteBuffer storage, int start, int stride, Box size, int index) {
        storage.clear();
        for (int row = 0; row < size.height; row++, index += size.width) {
            storage.position(start + row * stride);
            if (direction == Direction.FROM_ARRAY) {
                storage.put((byte[]) array, index, size.width);
            } else {
                storage.get((byte[]) array, index, size.width);
            }
        }
        return index;
    }

    void box(Box box) {
        box.requireInside(allocation.extent);
        if (box.cellCount() > 0) transfer(box);
    }

    void run(int first, int count) {
        transfer(runIn(allocation, first, count));
    }

    /** Cells are counted through the rows, so in more dimensions than one a run may span several. */
    static Box runIn(Allocation allocation, int first, int count) {
        Box extent = allocation.extent;
        int cellSize = allocation.getElement().getBytesSize();
        long cells = allocation.getType().isFrame() ? allocation.getBytesSize() / cellSize : extent.cellCount();
        if (first < 0 || count < 1 || count > cells - first || first >= extent.cellCount()) {
            throw new RSIllegalArgumentException(count + " cells from " + first + " do not lie within " + cells + ".");
        }
        int row = first / extent.width;
        return Box.run(first % extent.width, row % extent.height, row / extent.height, count);
    }

    private void transfer(Box box) {
        long has = (long) Array.getLength(array) * arrayType.size();
        long needs = box.cellCount() * cellBytes;
        if (has < needs) {
            throw new RSIllegalArgumentException("The array has " + has + " bytes, but the cells take " + needs + ".");
        }
        if (direction == Direction.FROM_ARRAY) {
            Native.write(allocation.id(), box.forNative(), array, arrayType.size(), padded);
        } else {
            Native.read(allocation.id(), box.forNative(), array, arrayType.size(), padded);
        }
        allocation.keepAlive();
    }
}
