package androidx.renderscript;

import java.nio.ByteBuffer;

/** How the desktop stand-ins for Bitmap and Surface give their pixels to the runtime. Apps have no use for it. */
public interface DesktopPixels {
    /** A direct buffer of rows without padding. */
    ByteBuffer pixels();
}
