package androidx.renderscript;

/** Scales a picture to the output's size, by Catmull-Rom interpolation. */
public class ScriptIntrinsicResize extends ScriptIntrinsic {
    private ScriptIntrinsicResize(RenderScript rs) {
        super(rs);
    }

    public static ScriptIntrinsicResize create(RenderScript rs) {
        return new ScriptIntrinsicResize(rs);
    }

    public void setInput(Allocation in) {
        requireBytesOrFloats(elementOf(in));
        keep(in);
    }

    public void forEach_bicubic(Allocation out) {
        launch(0, null, out, null);
    }

    public void forEach_bicubic(Allocation out, Script.LaunchOptions options) {
        launch(0, null, out, options);
    }

    public Script.KernelID getKernelID_bicubic() {
        return kernel(0, WRITES);
    }

    public Script.FieldID getFieldID_Input() {
        return inputField();
    }

    @Override
    void launch(int slot, Allocation unused, Allocation out, LaunchOptions options) {
        Allocation in = input();
        require(in != out, "The output must not be the input.");
        new Call(Operation.RESIZE, in, out, options).run();
    }
}
