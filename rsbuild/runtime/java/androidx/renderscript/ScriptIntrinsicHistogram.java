package androidx.renderscript;

/** Counts how often each value of a byte occurs: in each lane, or in a weighted sum of the lanes. */
public class ScriptIntrinsicHistogram extends ScriptIntrinsic {
    private static final int SEPARATE = 0, DOT = 1, BINS = 256;

    private volatile float[] weights = {0.299f, 0.587f, 0.114f, 0};

    private ScriptIntrinsicHistogram(RenderScript rs) {
        super(rs);
    }

    public static ScriptIntrinsicHistogram create(RenderScript rs, Element element) {
        require(isBytes(element), "The element must be U8, with 1 to 4 lanes.");
        return new ScriptIntrinsicHistogram(rs);
    }

    public void setDotCoefficients(float r, float g, float b, float a) {
        require(r >= 0 && g >= 0 && b >= 0 && a >= 0, "A coefficient is negative.");
        require(r + g + b + a <= 1, "The coefficients add up to more than 1.");
        weights = new float[] {r, g, b, a};
    }

    /** 256 cells of I32 or U32, with a lane for each that is to be counted. */
    public void setOutput(Allocation counts) {
        Element.DataType type = elementOf(counts).getDataType();
        boolean isInt = type == Element.DataType.SIGNED_32 || type == Element.DataType.UNSIGNED_32;
        require(isInt, "The output must be I32 or U32, with 1 to 4 lanes.");
        Type shape = counts.getType();
        require(shape.getX() == BINS && shape.getCount() == BINS, "The output must be one row of 256 cells.");
        keep(counts);
    }

    public void forEach(Allocation in) {
        launch(SEPARATE, in, null, null);
    }

    public void forEach(Allocation in, Script.LaunchOptions options) {
        launch(SEPARATE, in, null, options);
    }

    public void forEach_Dot(Allocation in) {
        launch(DOT, in, null, null);
    }

    public void forEach_Dot(Allocation in, Script.LaunchOptions options) {
        launch(DOT, in, null, options);
    }

    public Script.KernelID getKernelID_Separate() {
        return kernel(SEPARATE, READS | WRITES);
    }

    /** Despite its name, this has always stood for the output. */
    public Script.FieldID getFieldID_Input() {
        return inputField();
    }

    @Override
    void launch(int slot, Allocation in, Allocation unused, LaunchOptions options) {
        Allocation counts = setting.get("There is no output. Call setOutput first.");
        if (slot == DOT) {
            new Call(Operation.HISTOGRAM_DOT, in, counts, options).addFloat4(weights).run();
        } else {
            new Call(Operation.HISTOGRAM, in, counts, options).run();
        }
    }
}
