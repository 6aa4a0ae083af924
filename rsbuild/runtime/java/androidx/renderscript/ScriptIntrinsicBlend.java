package androidx.renderscript;

/** Combines a source with a destination, which is also the output. Colours are premultiplied by their alpha. */
public class ScriptIntrinsicBlend extends ScriptIntrinsic {
    private ScriptIntrinsicBlend(RenderScript rs) {
        super(rs);
    }

    public static ScriptIntrinsicBlend create(RenderScript rs, Element element) {
        return new ScriptIntrinsicBlend(rs);
    }

    // GENERATED: blend modes

    @Override
    void launch(int mode, Allocation source, Allocation destination, LaunchOptions options) {
        new Call(Operation.BLEND, source, destination, options).add(mode).run();
    }
}
