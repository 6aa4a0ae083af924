import android.graphics.Bitmap;
import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RenderScript;
import androidx.renderscript.ScriptIntrinsicBlur;
import com.example.photo.ScriptC_sepia_fade;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;

/** One feature of the Java API on the picture in.rgba: FEATURE WIDTH HEIGHT. interfaces.py runs it. */
public class Interfaces {
    public static void main(String[] arguments) throws IOException {
        int width = Integer.parseInt(arguments[1]);
        int height = Integer.parseInt(arguments[2]);
        Bitmap picture = Bitmap.createBitmap(width, height, Bitmap.Config.ARGB_8888);
        try (FileChannel file = FileChannel.open(Paths.get("in.rgba"))) {
            picture.copyPixelsFromBuffer(file.map(FileChannel.MapMode.READ_ONLY, 0, file.size()));
        }
        RenderScript rs = RenderScript.create(null);
        Allocation pixels = Allocation.createFromBitmap(rs, picture);
        if (arguments[0].equals("blur")) {
            ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, Element.U8_4(rs));
            blur.setRadius(7);
            blur.setInput(pixels);
            blur.forEach(pixels);
        } else {
            new ScriptC_sepia_fade(rs).forEach_sepia(pixels, pixels);
        }
        pixels.copyTo(picture);
    }
}
