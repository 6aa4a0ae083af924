package com.example.frosted;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import android.graphics.Bitmap;
import androidx.renderscript.RenderScript;
import org.junit.Test;

public class EffectsTest {
    private static final int WIDTH = 40, HEIGHT = 8, BLACK = 0xff000000, WHITE = 0xffffffff;

    private final RenderScript rs = RenderScript.create(null);

    /** Black on the left, and white on the right. */
    private static Bitmap edge() {
        Bitmap picture = Bitmap.createBitmap(WIDTH, HEIGHT, Bitmap.Config.ARGB_8888);
        for (int y = 0; y < HEIGHT; y++) {
            for (int x = 0; x < WIDTH; x++) {
                picture.setPixel(x, y, x < WIDTH / 2 ? BLACK : WHITE);
            }
        }
        return picture;
    }

    @Test
    public void blackTurnsGreyAndWhiteStays() {
        Bitmap picture = edge();
        Effects.frost(rs, picture, 5, 0.2f);
        assertEquals(0xff333333, picture.getPixel(0, 0));
        assertEquals(WHITE, picture.getPixel(WIDTH - 1, 0));
    }

    @Test
    public void anEdgeBecomesASlope() {
        Bitmap picture = edge();
        Effects.frost(rs, picture, 5, 0);
        for (int x = WIDTH / 2 - 4; x < WIDTH / 2 + 4; x++) {
            assertTrue((picture.getPixel(x, 3) & 0xff) < (picture.getPixel(x + 1, 3) & 0xff));
        }
    }
}
