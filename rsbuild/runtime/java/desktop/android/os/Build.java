package android.os;

/** A desktop stand-in. */
public class Build {
    public static class VERSION {
        // Not a constant, so that javac does not copy it into classes that then run on a device.
        public static final int SDK_INT = Integer.parseInt("36");
    }
}
