package androidx.renderscript;

/** A weighted sum of the 3 by 3 cells around each. The picture's edges repeat. */
public class ScriptIntrinsicConvolve3x3 extends ScriptIntrinsicConvolve {
    private ScriptIntrinsicConvolve3x3(RenderScript rs) {
        super(rs, 3);
    }

    public static ScriptIntrinsicConvolve3x3 create(RenderScript rs, Element element) {
        requireBytesOrFloats(element);
        return new ScriptIntrinsicConvolve3x3(rs);
    }
}
