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

    public static void main(String[] arguments) {
        System.loadLibrary("rsbuild.keeper");
        int type = Native.newType(I32, 3, 2, 0, false, false, 0), script = keeper();
        ByteBuffer bitmap = picture(3, 2, 20, 1), small = picture(3, 1, 20, 1), surface = picture(0, 0, 32, 0);
        int shared = Native.newAllocationOverBitmap(type, 1, bitmap.putInt(PIXELS + 20 + 8, 37));
        Native.forEach(script, ROOT, shared, shared);
        assert bitmap.getInt(PIXELS + 20 + 8) == 42 && bitmap.getInt(PIXELS + 12) == 0;

        Native.sendToSurface(shared, surface);
        assert surface.getInt(0) == 3 && surface.getInt(PIXELS + 32 + 8) == 42 && surface.getInt(PIXELS + 12) == 0;
        assert surface.getInt(LOCKS) == 0 && surface.getInt(REFERENCES) == 0;
        refused(RSRuntimeException.class, () -> Native.sendToSurface(shared, picture(0, 0, 0, 0)));

        Native.setObject(script, KEPT, shared);
        Native.drop(shared);
        assert after(script, LOOK) == 5;
        bitmap.putInt(FORMAT, 0); // recycled
        refused(RSInvalidStateException.class, () -> after(script, LOOK));
        assert after(script, COUNT) == 1;
        Native.drop(script);
        assert bitmap.getInt(LOCKS) == 0;

        illegal(() -> Native.newAllocationOverBitmap(type, 1, small));
        illegal(() -> Native.newAllocationOverBitmap(type, 1, picture(3, 2, 20, 0)));
        System.out.println("locks left: " + small.getInt(LOCKS));
    }
}
