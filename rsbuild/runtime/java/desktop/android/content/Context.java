package android.content;

import android.content.pm.ApplicationInfo;
import android.content.res.Resources;

/** A desktop stand-in. RenderScript.create also takes null. */
public class Context {
    private final Resources resources = new Resources();

    public Context getApplicationContext() {
        return this;
    }

    public ApplicationInfo getApplicationInfo() {
        return new ApplicationInfo();
    }

    public String getPackageName() {
        return "desktop";
    }

    public Resources getResources() {
        return resources;
    }
}
