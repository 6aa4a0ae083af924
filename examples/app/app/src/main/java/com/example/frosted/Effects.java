package com.example.frosted;

import android.graphics.Bitmap;
import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RenderScript;
import androidx.renderscript.ScriptIntrinsicBlur;

/** Ordinary RenderScript code. Nothing in it is particular to rsbuild. */
final class Effects {
    private Effects() {}

    /** Makes the picture look as if it lay behind frosted glass. */
    static void frost(RenderScript rs, Bitmap picture, float radius, float whiteness) {
        Allocation pixels = Allocation.createFromBitmap(rs, picture);
        Allocation blurred = Allocation.createTyped(rs, pixels.getType());

        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, Element.U8_4(rs));
        blur.setRadius(radius);
        blur.setInput(pixels);
        blur.forEach(blurred);

        ScriptC_frost frost = new ScriptC_frost(rs);
        frost.set_amount(whiteness);
        frost.forEach_whiten(blurred, pixels);
        pixels.copyTo(picture);
    }
}
