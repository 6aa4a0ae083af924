package android.content.pm;

/** A desktop stand-in. */
public class ApplicationInfo {
    public int targetSdkVersion = android.os.Build.VERSION.SDK_INT;
}
