package android.graphics;

import android.content.res.Resources;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.InputStream;
import javax.imageio.ImageIO;

/** A desktop stand-in, which decodes to ARGB_8888 and never scales. As on Android, what is no picture gives null. */
public class BitmapFactory {
    public static Bitmap decodeResource(Resources resources, int id) {
        return decodeStream(resources.openRawResource(id));
    }

    public static Bitmap decodeStream(InputStream stream) {
        BufferedImage image;
        try {
            image = ImageIO.read(stream);
        } catch (IOException damaged) {
            return null;
        }
        if (image == null) return null;
        int width = image.getWidth();
        int height = image.getHeight();
        int[] colors = image.getRGB(0, 0, width, height, null, 0, width);
        return Bitmap.createBitmap(colors, width, height, Bitmap.Config.ARGB_8888);
    }
}
