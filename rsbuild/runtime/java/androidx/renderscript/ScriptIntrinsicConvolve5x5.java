package androidx.renderscript;

/** A weighted sum of the 5 by 5 cells around each. The picture's edges repeat. */
public class ScriptIntrinsicConvolve5x5 extends ScriptIntrinsicConvolve {
    private ScriptIntrinsicConvolve5x5(RenderScript rs) {
        super(rs, 5);
    }

    public static ScriptIntrinsicConvolve5x5 create(RenderScript rs, Element element) {
        requireBytesOrFloats(element);
        return new ScriptIntrinsicConvolve5x5(rs);
    }
}
