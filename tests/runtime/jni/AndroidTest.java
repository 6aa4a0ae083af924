package androidx.renderscript;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The runtime's use of Android's bitmaps and windows, against android.c. */
public class AndroidTest extends NativeTest {
    static final int FORMAT = 12, LOCKS = 16, REFERENCES = 20, PIXELS = 24;

    static ByteBuffer picture(int width, int height, int stride, int format) {
        ByteBuffer picture = ByteBuffer.allocateDirect(PIXELS + 64).order(ByteOrder.LITTLE_ENDIAN);
        return picture.putInt(0, width).putInt(4, height).putInt(8, stride).putInt(12, format);
    }

    /** Freed memory soon holds something else. */
    static void recycle(ByteBuffer bitmap) {
        assert bitmap.getInt(LOCKS) == 0;
        bitmap.putInt(FORMAT, 0).putInt(PIXELS, 666);
    }

    /** Gives the script a way to the allocation, which is all that holds the latter afterwards. */
    static void holdBy(String way, int script, int allocation, int type) {
        int holder = way.equals("adapter") ? Native.newAdapter(allocation, type)
                : way.equals("cell") ? cellHolding(ALLOCATION_TYPE, allocation)
                : way.equals("script") ? keeper() : 0;
        if (way.equals("script")) hide(holder, KEPT, allocation);
        hide(script, way.equals("script") ? OTHER : KEPT, holder == 0 ? allocation : holder);
        if (holder != 0) Native.drop(holder);
        Native.drop(allocation);
    }

    static void aBitmapIsLockedJustWhileACallCanReachIt(String way) {
        ByteBuffer bitmap = picture(1, 1, 4, 1).putInt(PIXELS, 7), header = bitmap.duplicate();
        header.position(LOCKS);
        int type = Native.newType(I32, 1, 1, 0, false, false, 0), script = keeper(), stranger = keeper();
        holdBy(way, script, Native.newAllocationOverBitmap(type, 1, bitmap, null), type);
        int locks = Native.newAllocationOver(type, 1, header.slice(), 4);
        Native.setObject(script, KEPT, locks);
        Native.setObject(stranger, KEPT, locks);
        assert after(script, LOOK) == 1 && after(stranger, LOOK) == 0 : way;
        boolean canPeek = way.equals("static") || way.equals("adapter");
        assert !canPeek || after(script, PEEK) == 7;
        recycle(bitmap);
        assert after(script, canPeek ? PEEK : LOOK) == 0 : way;
    }

    static void aViewKeepsItsBitmapLocked() {
        ByteBuffer bitmap = picture(1, 1, 4, 1);
        int type = Native.newType(I32, 1, 1, 0, false, false, 0);
        int shared = Native.newAllocationOverBitmap(type, 1, bitmap, new byte[1]);
        Native.view(shared);
        assert bitmap.getInt(LOCKS) == 1;
        Native.drop(shared);
        assert bitmap.getInt(LOCKS) == 0;
    }

    public static void main(String[] arguments) {
        System.loadLibrary("rsbuild.keeper");
        for (String way : new String[] {"static", "adapter", "cell", "script"})
            aBitmapIsLockedJustWhileACallCanReachIt(way);
        aViewKeepsItsBitmapLocked();
        int type = Native.newType(I32, 3, 2, 0, false, false, 0), script = keeper();
        ByteBuffer bitmap = picture(3, 2, 20, 1), small = picture(3, 1, 20, 1), surface = picture(0, 0, 32, 0);
        int shared = Native.newAllocationOverBitmap(type, 1, bitmap.putInt(PIXELS + 20 + 8, 37), null);
        Native.forEach(script, ROOT, shared, shared);
        assert bitmap.getInt(PIXELS + 20 + 8) == 42 && bitmap.getInt(PIXELS + 12) == 0;

        Native.sendToSurface(shared, surface);
        assert surface.getInt(0) == 3 && surface.getInt(PIXELS + 32 + 8) == 42 && surface.getInt(PIXELS + 12) == 0;
        assert surface.getInt(LOCKS) == 0 && surface.getInt(REFERENCES) == 0;
        refused(RSRuntimeException.class, () -> Native.sendToSurface(shared, picture(0, 0, 0, 0)));

        Native.setObject(script, KEPT, shared);
        Native.drop(shared);
        assert after(script, LOOK) == 5;
        recycle(bitmap);
        refused(RSInvalidStateException.class, () -> after(script, LOOK));
        assert after(script, COUNT) == 1;
        Native.drop(script);
        assert bitmap.getInt(LOCKS) == 0;

        illegal(() -> Native.newAllocationOverBitmap(type, 1, small, null));
        illegal(() -> Native.newAllocationOverBitmap(type, 1, picture(3, 2, 20, 0), null));
        System.out.println("locks left: " + small.getInt(LOCKS));
    }
}
