package androidx.renderscript;

/** A Gaussian blur of U8 or U8_4 cells. The picture's edges repeat. */
public class ScriptIntrinsicBlur extends ScriptIntrinsic {
    private static final float DEFAULT_RADIUS = 5, MOST_RADIUS = 25;

    private volatile float radius = DEFAULT_RADIUS;

    private ScriptIntrinsicBlur(RenderScript rs) {
        super(rs);
    }

    public static ScriptIntrinsicBlur create(RenderScript rs, Element element) {
        int lanes = element.getVectorSize();
        require(isBytes(element) && (lanes == 1 || lanes == 4), "The element must be U8 or U8_4.");
        return new ScriptIntrinsicBlur(rs);
    }

    private static void requireRows(Allocation picture) {
        require(picture == null || picture.getType().getY() > 0, "A blur needs allocations of two dimensions.");
    }

    /** In pixels, above 0 and up to 25. */
    public void setRadius(float radius) {
        require(radius > 0 && radius <= MOST_RADIUS, "The radius must be above 0 and at most 25.");
        this.radius = radius;
    }

    public void setInput(Allocation in) {
        requireRows(in);
        keep(in);
    }

    public void forEach(Allocation out) {
        launch(0, null, out, null);
    }

    public void forEach(Allocation out, Script.LaunchOptions options) {
        launch(0, null, out, options);
    }

    public Script.KernelID getKernelID() {
        return kernel(0, WRITES);
    }

    public Script.FieldID getFieldID_Input() {
        return inputField();
    }

    @Override
    void launch(int slot, Allocation unused, Allocation out, LaunchOptions options) {
        requireRows(out);
        new Call(Operation.BLUR, input(), out, options).addFloats(radius).run();
    }
}
