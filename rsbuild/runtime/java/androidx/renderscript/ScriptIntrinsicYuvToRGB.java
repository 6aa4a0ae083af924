package androidx.renderscript;

/** Converts a frame to RGBA. An input without a YUV format holds NV21 bytes for a frame of the output's size. */
public class ScriptIntrinsicYuvToRGB extends ScriptIntrinsic {
    private ScriptIntrinsicYuvToRGB(RenderScript rs) {
        super(rs);
    }

    /** Apps pass all sorts of elements here, and none makes a difference. */
    public static ScriptIntrinsicYuvToRGB create(RenderScript rs, Element element) {
        return new ScriptIntrinsicYuvToRGB(rs);
    }

    public void setInput(Allocation in) {
        keep(in);
    }

    public void forEach(Allocation out) {
        launch(0, null, out, null);
    }

    public Script.KernelID getKernelID() {
        return kernel(0, WRITES);
    }

    public Script.FieldID getFieldID_Input() {
        return inputField();
    }

    @Override
    void launch(int slot, Allocation unused, Allocation out, LaunchOptions unusedToo) {
        new Call(Operation.YUV_TO_RGB, input(), out, null).run();
    }
}
