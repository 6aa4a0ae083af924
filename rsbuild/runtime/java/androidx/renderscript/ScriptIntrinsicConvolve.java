package androidx.renderscript;

/** What the two convolutions share. Apps name only its subclasses. */
public abstract class ScriptIntrinsicConvolve extends ScriptIntrinsic {
    private final int side;
    private volatile float[] coefficients;

    ScriptIntrinsicConvolve(RenderScript rs, int side) {
        super(rs);
        this.side = side;
        float[] identity = new float[side * side];
        identity[identity.length / 2] = 1;
        coefficients = identity;
    }

    /** Row by row, from the top left. */
    public void setCoefficients(float[] values) {
        int count = side * side;
        require(values.length >= count, "There must be " + count + " coefficients.");
        coefficients = java.util.Arrays.copyOf(values, count);
    }

    public void setInput(Allocation in) {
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
        new Call(Operation.CONVOLVE, input(), out, options).add(side).addFloats(coefficients).run();
    }
}
