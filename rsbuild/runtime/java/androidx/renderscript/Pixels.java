package androidx.renderscript;

import android.graphics.Bitmap;
import android.os.Build;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;

/** Reaches a Bitmap's pixels, as an allocation that lies over them. */
final class Pixels {
    private static final int FIRST_API_WITH_SAFE_LOCKS = 23;

    private Pixels() {}

    static Element elementOf(RenderScript rs, Bitmap bitmap) {
        requireUsable(bitmap);
        Bitmap.Config config = bitmap.getConfig();
        if (config == Bitmap.Config.ARGB_8888) return Element.RGBA_8888(rs);
        if (config == Bitmap.Config.ALPHA_8) return Element.A_8(rs);
        if (config == Bitmap.Config.RGB_565) return Element.RGB_565(rs);
        if ("ARGB_4444".equals(String.valueOf(config))) return Element.RGBA_4444(rs); // the constant is deprecated
        throw new RSInvalidStateException("A bitmap in " + config + " cannot be used. Copy it to ARGB_8888.");
    }

    static void requireUsable(Bitmap bitmap) {
        if (bitmap.isRecycled()) throw new RSInvalidStateException("The bitmap has been recycled.");
    }

    /** A bitmap in a format that has no Config, such as one with a palette, is converted for reading. */
    static Bitmap readable(Bitmap bitmap) {
        requireUsable(bitmap);
        return bitmap.getConfig() == null ? bitmap.copy(Bitmap.Config.ARGB_8888, false) : bitmap;
    }

    /** Returns the id of a new allocation, which keeps the bitmap reachable for as long as it lives. */
    static int allocationOver(Bitmap bitmap, Type type, int usage) {
        Object source = bitmap; // Android's Bitmap is final, so only an Object can be tested for the interface
        int id = source instanceof DesktopPixels
                ? Native.newAllocationOver(type.id(), usage, ((DesktopPixels) source).pixels(), bitmap.getRowBytes())
                : Native.newAllocationOverBitmap(type.id(), usage, bitmap, arrayOf(bitmap));
        type.keepAlive();
        return id;
    }

    /** On Android 5, recycle() leaves the array of pixels to the collector, even while they are locked. */
    private static Object arrayOf(Bitmap bitmap) {
        if (Build.VERSION.SDK_INT >= FIRST_API_WITH_SAFE_LOCKS) return null;
        try {
            Field array = Bitmap.class.getDeclaredField("mBuffer");
            array.setAccessible(true);
            return array.get(bitmap);
        } catch (ReflectiveOperationException absent) {
            return null;
        }
    }

    /** Copies the part of the bitmap that starts at column {@code left}. */
    static void copyIn(Allocation allocation, Box box, Bitmap bitmap, int left) {
        box.requireInside(allocation.extent);
        copy(allocation, box, borrow(allocation, bitmap), box.at(left, 0, 0), true);
    }

    static void copyOut(Allocation allocation, Bitmap bitmap) {
        Box box = Box.rectangle(0, 0, bitmap.getWidth(), bitmap.getHeight());
        int pixels = borrow(allocation, bitmap);
        if (bitmap == allocation.sharedBitmap) {
            Native.drop(pixels); // nothing to copy, but unlocking tells Android that the pixels have changed
        } else {
            copy(allocation, box, pixels, box, false);
        }
    }

    /** Copies a whole picture to a direct buffer whose rows have no padding. */
    static void copyToBuffer(RenderScript rs, int picture, Box box, ByteBuffer buffer) {
        Type type = Type.createXY(rs, Element.RGBA_8888(rs), box.width, box.height);
        int pixels = Native.newAllocationOver(type.id(), Allocation.USAGE_SCRIPT, buffer, 0);
        type.destroy();
        try {
            Native.copy(pixels, box.forNative(), picture, box.forNative());
        } finally {
            Native.drop(pixels);
        }
    }

    private static int borrow(Allocation allocation, Bitmap bitmap) {
        allocation.id(); // throws if it was destroyed
        if (bitmap.getConfig() == null) throw new RSIllegalArgumentException("The bitmap's format has no Config.");
        Element has = allocation.getElement();
        Element wants = elementOf(allocation.rs, bitmap);
        if (has.getDataKind() != wants.getDataKind() || has.getBytesSize() != wants.getBytesSize()) {
            throw new RSIllegalArgumentException("A bitmap in " + bitmap.getConfig() + " does not suit " + has + ".");
        }
        Type type = Type.createXY(allocation.rs, wants, bitmap.getWidth(), bitmap.getHeight());
        int pixels = allocationOver(bitmap, type, Allocation.USAGE_SCRIPT);
        type.destroy();
        return pixels;
    }

    private static void copy(Allocation allocation, Box cells, int pixels, Box part, boolean inwards) {
        try {
            if (inwards) {
                Native.copy(allocation.id(), cells.forNative(), pixels, part.forNative());
            } else {
                Native.copy(pixels, part.forNative(), allocation.id(), cells.forNative());
            }
            allocation.keepAlive();
        } finally {
            Native.drop(pixels);
        }
    }
}
