import android.graphics.ImageFormat;
import androidx.renderscript.*;
import java.util.Arrays;

/** Things that apps do, and that RenderScript lets pass. Each line is a name and the result's first cell. */
public class Habits {
    static final int WIDTH = 6, HEIGHT = 4, FRAME_BYTES = WIDTH * HEIGHT * 3 / 2;
    static final RenderScript RS = RenderScript.create(null);
    static final Element RGBA = Element.U8_4(RS);
    static final Type PICTURE = Type.createXY(RS, RGBA, WIDTH, HEIGHT);

    static Allocation filled(Type type, int value) {
        Allocation cells = Allocation.createTyped(RS, type);
        byte[] bytes = new byte[cells.getBytesSize()];
        Arrays.fill(bytes, (byte) value);
        cells.copyFrom(bytes);
        return cells;
    }

    static void show(String name, Allocation picture) {
        byte[] cell = new byte[4];
        picture.copy2DRangeTo(0, 0, 1, 1, cell);
        System.out.println(name + " " + Arrays.toString(cell));
    }

    static void yuvFormatsInOneDimension() {
        ScriptIntrinsicYuvToRGB yuv = ScriptIntrinsicYuvToRGB.create(RS, RGBA);
        Type.Builder builder = new Type.Builder(RS, Element.YUV(RS)).setYuvFormat(ImageFormat.NV21);
        Type sizeless = Type.createX(RS, builder.create().getElement(), FRAME_BYTES);
        for (Type type : new Type[] {sizeless, builder.setX(FRAME_BYTES).create()}) {
            Allocation frame = filled(type, 100), out = filled(PICTURE, 0);
            yuv.setInput(frame);
            yuv.forEach(out);
            show("yuv " + frame.getBytesSize(), out);
        }
    }

    static void settingsThatWereDestroyed() {
        Allocation in = filled(PICTURE, 7), out = filled(PICTURE, 0), cube = filled(Type.createXYZ(RS, RGBA, 2, 2, 2), 9);
        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(RS, RGBA);
        blur.setInput(in);
        in.destroy();
        blur.forEach(out);
        show("blur", out);
        ScriptIntrinsic3DLUT lut = ScriptIntrinsic3DLUT.create(RS, RGBA);
        lut.setLUT(cube);
        cube.destroy();
        lut.forEach(out, out);
        show("cube", out);
    }

    static void settingsAreLetGo() {
        RS.contextDump();
        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(RS, RGBA);
        for (int n = 0; n < 3; n++) {
            Allocation in = filled(PICTURE, n);
            blur.setInput(in);
            in.destroy();
        }
        blur.destroy();
        RS.contextDump();
    }

    public static void main(String[] arguments) {
        System.setErr(System.out); // for the log
        settingsAreLetGo();
        yuvFormatsInOneDimension();
        settingsThatWereDestroyed();
    }
}
