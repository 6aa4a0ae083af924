package android.view;

import android.graphics.Bitmap;
import android.media.Image;
import androidx.renderscript.DesktopPixels;
import java.nio.ByteBuffer;

/** A desktop stand-in. None of its members is in Android: they let a test play the screen, or the camera. */
public class Surface implements DesktopPixels {
    private final Bitmap screen;

    protected Surface() {
        this(null);
    }

    /** A surface for Allocation.setSurface. ioSend draws on this bitmap, which has the allocation's size. */
    public Surface(Bitmap screen) {
        this.screen = screen;
    }

    /** Sends a frame to the allocation whose getSurface gave this. */
    public void post(Image image) {
        throw new UnsupportedOperationException("This surface is a screen.");
    }

    @Override
    public ByteBuffer pixels() {
        if (screen == null) throw new UnsupportedOperationException("This surface is no screen.");
        return screen.pixels();
    }
}
