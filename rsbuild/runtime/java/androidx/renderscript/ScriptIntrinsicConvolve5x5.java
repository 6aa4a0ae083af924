package androidx.renderscript;

/** A weighted sum of the 5 by 5 cells around each. The picture's edges repeat. */
public class ScriptIntrinsicConvolve5x5 extends ScriptIntrinsic {
    private static final int SIDE = 5, COUNT = SIDE * SIDE;

    private ScriptIntrinsicConvolve5x5(RenderScript rs) {
        super(rs, Operation.CONVOLVE);
        float[] identity = new float[COUNT];
        identity[COUNT / 2] = 1;
        setNumbers(identity);
    }

    public static ScriptIntrinsicConvolve5x5 create(RenderScript rs, Element element) {
        requireBytesOrFloats(element);
        return new ScriptIntrinsicConvolve5x5(rs);
    }

    /** Row by row, from the top left. */
    public void setCoefficients(float[] coefficients) {
        require(coefficients.length >= COUNT, "There must be " + COUNT + " coefficients.");
        setNumbers(java.util.Arrays.copyOf(coefficients, COUNT));
    }

    public void setInput(Allocation in) {
        keepInput(in);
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
        Allocation in = input();
        requireBytesOrFloats(elementOf(out));
        requireSameElement(in, out);
        requireSameSize(in, out);
        computeApart(SIDE, in, out, options);
    }
}
