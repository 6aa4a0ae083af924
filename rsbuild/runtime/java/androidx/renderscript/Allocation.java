package androidx.renderscript;

import static androidx.renderscript.ArrayCopy.Direction.FROM_ARRAY;
import static androidx.renderscript.ArrayCopy.Direction.TO_ARRAY;

import android.content.res.Resources;
import android.graphics.Bitmap;
import android.view.Surface;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * The memory that kernels read and write.
 *
 * <p>Arrays hold rows without padding. A vector of three takes four of their items, unless {@link #setAutoPadding} is
 * on. The Unchecked copies take any array of numbers, and the others demand the element's own type.
 */
public class Allocation extends BaseObj {
    public static final int USAGE_SCRIPT = 0x01;
    public static final int USAGE_GRAPHICS_TEXTURE = 0x02;
    public static final int USAGE_GRAPHICS_VERTEX = 0x04;
    public static final int USAGE_GRAPHICS_CONSTANTS = 0x08;
    public static final int USAGE_GRAPHICS_RENDER_TARGET = 0x10;
    public static final int USAGE_IO_INPUT = 0x20;
    public static final int USAGE_IO_OUTPUT = 0x40;
    public static final int USAGE_SHARED = 0x80;

    private static final int EVERY_USAGE = 0xff;
    private static final int TEXTURE_FOR_SCRIPTS = USAGE_SCRIPT | USAGE_GRAPHICS_TEXTURE;

    /** Whether an allocation made from a bitmap has levels of detail. Only MIPMAP_FULL gives it any. */
    public enum MipmapControl { MIPMAP_NONE, MIPMAP_FULL, MIPMAP_ON_SYNC_TO_TEXTURE }

    /** Is told, on a thread of its own, of each frame that {@link #ioReceive} can take. */
    public interface OnBufferAvailableListener {
        void onBufferAvailable(Allocation allocation);
    }

    final Bitmap sharedBitmap; // whose pixels are the cells, or null
    volatile Box extent; // the cells that copies reach
    volatile boolean autoPadding;
    volatile FrameQueue input;
    private final int usage;
    private volatile Type type;
    private volatile Surface output;
    private ByteBuffer view;

    Allocation(int id, RenderScript rs, Type type, int usage, Bitmap sharedBitmap) {
        super(id, rs);
        this.type = type;
        this.usage = usage;
        this.sharedBitmap = sharedBitmap;
        extent = extentOf(type);
    }

    private static Box extentOf(Type type) {
        return new Box(0, 0, 0, type.getX(), Math.max(type.getY(), 1), Math.max(type.getZ(), 1));
    }

    @Override
    int id() {
        if (sharedBitmap != null) Pixels.requireUsable(sharedBitmap);
        return super.id();
    }

    // Creation

    /** Its cells start as zeros. */
    public static Allocation createTyped(RenderScript rs, Type type, MipmapControl mipmaps, int usage) {
        rs.validate();
        checkUsage(usage);
        return new Allocation(Native.newAllocation(type.id(), mipmaps.ordinal(), usage), rs, type, usage, null);
    }

    static void checkUsage(int usage) {
        if ((usage & ~EVERY_USAGE) != 0) throw new RSIllegalArgumentException("There is no usage " + usage + ".");
        if ((usage & USAGE_IO_INPUT) != 0 && (usage & ~(USAGE_IO_INPUT | TEXTURE_FOR_SCRIPTS)) != 0) {
            throw new RSIllegalArgumentException("Input from a Surface serves only scripts and textures.");
        }
    }

    public static Allocation createTyped(RenderScript rs, Type type, int usage) {
        return createTyped(rs, type, MipmapControl.MIPMAP_NONE, usage);
    }

    public static Allocation createTyped(RenderScript rs, Type type) {
        return createTyped(rs, type, USAGE_SCRIPT);
    }

    public static Allocation createSized(RenderScript rs, Element element, int count, int usage) {
        return createTyped(rs, new Type.Builder(rs, element).setX(count).create(), usage);
    }

    public static Allocation createSized(RenderScript rs, Element element, int count) {
        return createSized(rs, element, count, USAGE_SCRIPT);
    }

    /** The text in UTF-8, with no zero at its end. */
    public static Allocation createFromString(RenderScript rs, String text, int usage) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        Allocation allocation = createSized(rs, Element.U8(rs), bytes.length, usage);
        allocation.copyFrom(bytes);
        return allocation;
    }

    /** With USAGE_SHARED and MIPMAP_NONE, the pixels of an ARGB_8888 bitmap are shared. Otherwise they are copied. */
    public static Allocation createFromBitmap(RenderScript rs, Bitmap bitmap, MipmapControl mipmaps, int usage) {
        return BitmapAllocations.ofBitmap(rs, bitmap, mipmaps, usage);
    }

    /** Shares the pixels of an ARGB_8888 bitmap, which must not be recycled while the allocation is in use. */
    public static Allocation createFromBitmap(RenderScript rs, Bitmap bitmap) {
        return createFromBitmap(rs, bitmap, MipmapControl.MIPMAP_NONE, USAGE_SHARED | TEXTURE_FOR_SCRIPTS);
    }

    public static Allocation createFromBitmapResource(
            RenderScript rs, Resources resources, int id, MipmapControl mipmaps, int usage) {
        return BitmapAllocations.ofResource(rs, resources, id, mipmaps, usage);
    }

    public static Allocation createFromBitmapResource(RenderScript rs, Resources resources, int id) {
        return createFromBitmapResource(rs, resources, id, MipmapControl.MIPMAP_NONE, TEXTURE_FOR_SCRIPTS);
    }

    /** The bitmap holds the six faces side by side. */
    public static Allocation createCubemapFromBitmap(RenderScript rs, Bitmap strip, MipmapControl mipmaps, int usage) {
        return BitmapAllocations.ofStrip(rs, strip, mipmaps, usage);
    }

    public static Allocation createCubemapFromBitmap(RenderScript rs, Bitmap strip) {
        return createCubemapFromBitmap(rs, strip, MipmapControl.MIPMAP_NONE, USAGE_GRAPHICS_TEXTURE);
    }

    public static Allocation createCubemapFromCubeFaces(RenderScript rs, Bitmap positiveX, Bitmap negativeX,
            Bitmap positiveY, Bitmap negativeY, Bitmap positiveZ, Bitmap negativeZ, MipmapControl mipmaps, int usage) {
        Bitmap[] faces = {positiveX, negativeX, positiveY, negativeY, positiveZ, negativeZ};
        return BitmapAllocations.ofFaces(rs, faces, mipmaps, usage);
    }

    public static Allocation createCubemapFromCubeFaces(RenderScript rs, Bitmap positiveX, Bitmap negativeX,
            Bitmap positiveY, Bitmap negativeY, Bitmap positiveZ, Bitmap negativeZ) {
        return createCubemapFromCubeFaces(rs, positiveX, negativeX, positiveY, negativeY, positiveZ, negativeZ,
                MipmapControl.MIPMAP_NONE, USAGE_GRAPHICS_TEXTURE);
    }

    // Shape

    public Type getType() {
        return type;
    }

    public Element getElement() {
        return type.getElement();
    }

    public int getUsage() {
        return usage;
    }

    /** The size of all cells, without the padding of rows. A YUV frame has two planes of a quarter each besides. */
    public int getBytesSize() {
        int chroma = type.isFrame() ? 2 * ((extent.width + 1) / 2) * ((extent.height + 1) / 2) : 0;
        return (type.getCount() + chroma) * getElement().getBytesSize();
    }

    /** Changes the length of an allocation of one dimension. It keeps the cells that remain, and adds zeros. */
    public synchronized void resize(int count) {
        if (type.getY() > 0 || type.hasMipmaps()) {
            throw new RSInvalidStateException("Only one plain dimension can be resized, not " + type + ".");
        }
        Type resized = Type.createX(rs, getElement(), count);
        Native.resize(id(), resized.id());
        reshape(resized, extentOf(resized));
    }

    synchronized void reshape(Type newType, Box newExtent) {
        type = newType;
        extent = newExtent;
        view = null;
    }

    /** Fills each further level of detail from the one before it. */
    public void generateMipmaps() {
        int id = id();
        if (type.hasMipmaps()) Native.generateMipmaps(id);
        keepAlive();
    }

    /** Only checks its argument, since all usages see the same memory. */
    public void syncAll(int source) {
        id();
        if (Integer.bitCount(source) != 1 || (source & (EVERY_USAGE & ~(USAGE_IO_INPUT | USAGE_IO_OUTPUT))) == 0) {
            throw new RSIllegalArgumentException("The source is exactly one usage, not " + source + ".");
        }
    }

    /** The cells themselves, in rows that are {@link #getStride} bytes apart. The buffer outlives the allocation. */
    public synchronized ByteBuffer getByteBuffer() {
        int id = id();
        if (view == null) {
            ByteBuffer cells = Native.view(id);
            Reaper.watch(cells, Native.keepStorage(id));
            view = cells;
        }
        return view;
    }

    public long getStride() {
        long stride = Native.stride(id());
        keepAlive();
        return stride;
    }

    // Copies with arrays

    /** Whether arrays hold three items for each vector of three, and not four. */
    public void setAutoPadding(boolean value) {
        autoPadding = value;
    }

    // GENERATED: array copies

    /** Fills an allocation of objects. */
    public void copyFrom(BaseObj[] objects) {
        if (!getElement().getDataType().isObject() || objects.length != extent.cellCount()) {
            throw new RSIllegalArgumentException(objects.length + " objects do not suit " + type + ".");
        }
        FieldPacker packer = FieldPacker.createFromArray(objects);
        ArrayCopy.ofPacker(this, packer).whole();
        packer.keepObjectsAlive();
    }

    /** Sets as many whole cells as the packer has been given, from the one at {@code x} on. */
    public void setFromFieldPacker(int x, FieldPacker packer) {
        int cellSize = getElement().getBytesSize();
        if (packer.getPos() % cellSize != 0) {
            throw new RSIllegalArgumentException(packer.getPos() + " bytes are no whole cells of " + type + ".");
        }
        ArrayCopy.ofPacker(this, packer).run(x, packer.getPos() / cellSize);
        packer.keepObjectsAlive();
    }

    public void setFromFieldPacker(int x, int field, FieldPacker packer) {
        setFromFieldPacker(x, 0, 0, field, packer);
    }

    /** Sets one field of one cell. Fields are numbered as they were added, with those that are padding. */
    public void setFromFieldPacker(int x, int y, int z, int field, FieldPacker packer) {
        Element struct = getElement();
        if (field < 0 || field >= struct.fields.size()) {
            throw new RSIllegalArgumentException("There is no field " + field + " in " + struct + ".");
        }
        int size = struct.fields.get(field).size();
        if (packer.getPos() != size) {
            throw new RSIllegalArgumentException("The field takes " + size + " bytes, not " + packer.getPos() + ".");
        }
        new Box(x, y, z, 1, 1, 1).requireInside(extent);
        int visibleField = struct.visibleFields.indexOf(struct.fields.get(field)); // the runtime knows no padding
        if (visibleField >= 0) Native.writeField(id(), x, y, z, visibleField, packer.getData(), size);
        packer.keepObjectsAlive();
        keepAlive();
    }

    // Copies between allocations

    public void copyFrom(Allocation source) {
        if (!type.equals(source.type)) {
            throw new RSIllegalArgumentException("The source has " + source.type + ", not " + type + ".");
        }
        if (!type.isFrame()) {
            copyBox(extent, source, extent);
        } else {
            byte[] frame = new byte[getBytesSize()];
            source.copyTo(frame);
            copyFrom(frame);
        }
    }

    public void copy1DRangeFrom(int x, int count, Allocation source, int sourceX) {
        if (count != 0) copyCells(ArrayCopy.runIn(this, x, count), source, ArrayCopy.runIn(source, sourceX, count));
    }

    public void copy2DRangeFrom(int x, int y, int width, int height, Allocation source, int sourceX, int sourceY) {
        copy3DRangeFrom(x, y, 0, width, height, 1, source, sourceX, sourceY, 0);
    }

    public void copy3DRangeFrom(int x, int y, int z, int width, int height, int depth,
            Allocation source, int sourceX, int sourceY, int sourceZ) {
        Box box = new Box(x, y, z, width, height, depth);
        copyBox(box, source, box.at(sourceX, sourceY, sourceZ));
    }

    private void copyBox(Box box, Allocation source, Box sourceBox) {
        box.requireInside(extent);
        sourceBox.requireInside(source.extent);
        if (box.cellCount() > 0) copyCells(box, source, sourceBox);
    }

    private void copyCells(Box box, Allocation source, Box sourceBox) {
        Native.copy(id(), box.forNative(), source.id(), sourceBox.forNative());
        source.keepAlive();
        keepAlive();
    }

    // Copies with bitmaps and camera frames

    public void copyFrom(Bitmap bitmap) {
        requireSameSize(bitmap);
        if (bitmap != sharedBitmap) copy2DRangeFrom(0, 0, bitmap);
    }

    public void copy2DRangeFrom(int x, int y, Bitmap bitmap) {
        Bitmap source = Pixels.readable(bitmap);
        Pixels.copyIn(this, Box.rectangle(x, y, source.getWidth(), source.getHeight()), source, 0);
    }

    public void copyTo(Bitmap bitmap) {
        requireSameSize(bitmap);
        Pixels.copyOut(this, bitmap);
    }

    private void requireSameSize(Bitmap bitmap) {
        id();
        Pixels.requireUsable(bitmap);
        if (bitmap.getWidth() != extent.width || bitmap.getHeight() != extent.height) {
            throw new RSIllegalArgumentException(
                    "A bitmap of " + bitmap.getWidth() + " by " + bitmap.getHeight() + " does not suit " + type + ".");
        }
    }

    /** Fills a YUV allocation from the planes of an android.media.Image. Each starts at its buffer's position. */
    public void copyFromPlanes(ByteBuffer y, int yStride, ByteBuffer u, ByteBuffer v, int rowStride, int pixelStride) {
        if (!type.isFrame()) throw new RSIllegalArgumentException("Planes need a type with X, Y and a YUV format.");
        Native.setPlanes(id(), direct(y), yStride, direct(u), direct(v), rowStride, pixelStride);
        keepAlive();
    }

    static ByteBuffer direct(ByteBuffer plane) {
        return plane.isDirect() ? plane.slice() : ByteBuffer.allocateDirect(plane.remaining()).put(plane.duplicate());
    }

    // Surfaces

    /** Where a camera or a decoder sends frames for an allocation with USAGE_IO_INPUT. */
    public Surface getSurface() {
        return input().surface();
    }

    public void setOnBufferAvailableListener(OnBufferAvailableListener listener) {
        input().listener = listener;
    }

    /** Replaces the cells with the oldest frame that is waiting. If there is none, they stay. */
    public void ioReceive() {
        if ((usage & USAGE_IO_INPUT) == 0) throw new RSIllegalArgumentException("This needs USAGE_IO_INPUT.");
        input();
        Native.receive(id());
        keepAlive();
    }

    private synchronized FrameQueue input() {
        id();
        if ((usage & USAGE_IO_INPUT) == 0) throw new RSInvalidStateException("This needs USAGE_IO_INPUT.");
        if (input == null) {
            input = new FrameQueue(this);
            Surfaces.ALLOCATIONS.put(id(), this);
        }
        return input;
    }

    /** Where {@link #ioSend} shows an allocation with USAGE_IO_OUTPUT, or null for nowhere. */
    public void setSurface(Surface surface) {
        id();
        if ((usage & USAGE_IO_OUTPUT) == 0) throw new RSInvalidStateException("This needs USAGE_IO_OUTPUT.");
        output = surface;
        Surfaces.ALLOCATIONS.put(id(), this);
    }

    public void ioSend() {
        int id = id();
        if ((usage & USAGE_IO_OUTPUT) == 0) throw new RSIllegalArgumentException("This needs USAGE_IO_OUTPUT.");
        send(id);
        keepAlive();
    }

    /** {@code cells} is the id of this allocation, or of a snapshot of it. */
    void send(int cells) {
        Object surface = output;
        if (surface instanceof DesktopPixels) {
            Pixels.copyToBuffer(rs, cells, extent, ((DesktopPixels) surface).pixels());
        } else if (surface != null) {
            Native.sendToSurface(cells, surface);
        }
    }

    /** The support library's other name for {@link #ioSend}. */
    public void ioSendOutput() {
        ioSend();
    }

    @Override
    public void destroy() {
        super.destroy();
        FrameQueue frames;
        synchronized (this) {
            frames = input;
            view = null;
        }
        if (frames != null) frames.close();
    }
}
