package android.graphics;

/** A desktop stand-in. */
public class PixelFormat {
    public static final int RGBA_8888 = 1;
}
