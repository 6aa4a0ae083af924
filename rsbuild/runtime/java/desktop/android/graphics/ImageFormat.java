package android.graphics;

/** A desktop stand-in. */
public class ImageFormat {
    public static final int NV21 = 0x11;
    public static final int YUV_420_888 = 0x23;
    public static final int YV12 = 0x32315659;
}
