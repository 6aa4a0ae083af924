package androidx.renderscript;

import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/**
 * Lays values out as a script's memory has them: little-endian, with each number aligned to its own size.
 *
 * <p>The add methods write forwards. The sub methods read backwards, so the last value comes first.
 */
public class FieldPacker {
    private static final int ROOM_FOR_ANY_VALUE = 64 + 8; // a Matrix4f, and the padding before it

    private final byte[] data;
    private final BitSet padding = new BitSet(); // the bytes that align has passed over
    // By position. An id does not keep its object from being collected before the bytes are used, so this does.
    private final Map<Integer, BaseObj> objects = new HashMap<>();
    private int position;

    /** For writing, from the start. */
    public FieldPacker(int length) {
        data = new byte[length];
    }

    /** For reading, from the end. The array is not copied. */
    public FieldPacker(byte[] data) {
        this.data = data;
        position = data.length;
    }

    /** Packs boxed numbers, vectors, matrices and objects, as the arguments of an invokable function. */
    static FieldPacker createFromArray(Object[] values) {
        FieldPacker roomy = new FieldPacker(values.length * ROOM_FOR_ANY_VALUE);
        for (Object value : values) roomy.addAny(value);
        FieldPacker exact = new FieldPacker(Arrays.copyOf(roomy.data, roomy.position));
        exact.objects.putAll(roomy.objects);
        return exact;
    }

    /** What a script holds for an object: one word, or four on a 64-bit ABI. */
    static int handleSize() {
        return RenderScript.getPointerSize() == 8 ? 32 : 4;
    }

    public final byte[] getData() {
        return data;
    }

    public int getPos() {
        return position;
    }

    public void reset() {
        position = 0;
    }

    public void reset(int newPosition) {
        if (newPosition < 0 || newPosition > data.length) {
            throw new RSIllegalArgumentException("Position " + newPosition + " is outside " + data.length + " bytes.");
        }
        position = newPosition;
    }

    public void skip(int bytes) {
        reset(position + bytes);
    }

    /** Writes zeros up to the next multiple of a power of two. */
    public void align(int alignment) {
        requirePowerOfTwo(alignment);
        for (; position % alignment != 0; position++) {
            data[position] = 0;
            padding.set(position);
        }
    }

    /** Steps back to a multiple of a power of two, and then over any padding that align wrote. */
    public void subalign(int alignment) {
        requirePowerOfTwo(alignment);
        position -= position % alignment;
        while (position > 0 && padding.get(position - 1)) padding.clear(--position);
    }

    private static void requirePowerOfTwo(int alignment) {
        if (alignment < 1 || Integer.bitCount(alignment) != 1) {
            throw new RSIllegalArgumentException("An alignment is a power of two, not " + alignment + ".");
        }
    }

    private void put(long bits, int size) {
        align(size);
        padding.clear(position, position + size);
        for (int i = 0; i < size; i++) data[position++] = (byte) (bits >> 8 * i);
    }

    private void putUnsigned(long value, int size) {
        if (value < 0 || (size < 8 && value >> 8 * size != 0)) {
            throw new IllegalArgumentException(value + " does not fit " + 8 * size + " bits without a sign.");
        }
        put(value, size);
    }

    private long take(int size) {
        subalign(size);
        long bits = 0;
        for (int i = 0; i < size; i++) bits = bits << 8 | data[--position] & 0xff;
        return bits;
    }

    public void addBoolean(boolean value) {
        put(value ? 1 : 0, 1);
    }

    public boolean subBoolean() {
        return take(1) == 1;
    }

    /** Writes the object's id, or 0 for null. The runtime turns that into the script's handle. */
    public void addObj(BaseObj object) {
        int word = RenderScript.getPointerSize();
        put(object == null ? 0 : object.id() & 0xffffffffL, word);
        for (int written = word; written < handleSize(); written += word) put(0, word);
        objects.put(position, object);
    }

    /** To be called after the native call that reads the bytes. */
    void keepObjectsAlive() {
        for (BaseObj object : objects.values()) {
            if (object != null) object.keepAlive();
        }
    }

    // GENERATED: packing
}
