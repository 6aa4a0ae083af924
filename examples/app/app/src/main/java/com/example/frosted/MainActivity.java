package com.example.frosted;

import android.app.Activity;
import android.graphics.Bitmap;
import android.os.Bundle;
import android.widget.ImageView;
import androidx.renderscript.RenderScript;

/** Shows a chequered picture behind frosted glass. */
public class MainActivity extends Activity {
    private static final int SIDE = 256, SQUARE = 32, BLUE = 0xff1040c0, ORANGE = 0xffff8000;

    @Override
    protected void onCreate(Bundle state) {
        super.onCreate(state);
        int[] colours = new int[SIDE * SIDE];
        for (int y = 0; y < SIDE; y++) {
            for (int x = 0; x < SIDE; x++) {
                colours[y * SIDE + x] = (x / SQUARE + y / SQUARE) % 2 == 0 ? BLUE : ORANGE;
            }
        }
        Bitmap picture = Bitmap.createBitmap(SIDE, SIDE, Bitmap.Config.ARGB_8888);
        picture.setPixels(colours, 0, SIDE, 0, 0, SIDE, SIDE);

        RenderScript rs = RenderScript.create(this);
        Effects.frost(rs, picture, 12, 0.3f);
        rs.destroy();

        ImageView view = new ImageView(this);
        view.setImageBitmap(picture);
        setContentView(view);
    }
}
