package android.graphics;

import android.content.res.Resources;
import java.awt.color.ColorSpace;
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
        if (image.getColorModel().getColorSpace().getType() == ColorSpace.TYPE_GRAY) restoreGreys(image, colors);
        Bitmap bitmap = Bitmap.createBitmap(colors, width, height, Bitmap.Config.ARGB_8888);
        bitmap.setHasAlpha(image.getColorModel().hasAlpha());
        return bitmap;
    }

    /** Java takes a file's greys for linear, and brightens them. Android keeps them as they are. */
    private static void restoreGreys(BufferedImage image, int[] colors) {
        int[] greys = image.getRaster().getSamples(0, 0, image.getWidth(), image.getHeight(), 0, (int[]) null);
        int spareBits = image.getColorModel().getComponentSize(0) - Byte.SIZE;
        for (int i = 0; i < colors.length; i++) colors[i] = colors[i] & 0xff000000 | (greys[i] >> spareBits) * 0x010101;
    }
}
