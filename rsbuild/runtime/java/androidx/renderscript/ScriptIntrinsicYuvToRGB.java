package androidx.renderscript;

/** Converts a frame to RGBA. An input without a YUV format holds NV21 bytes for a frame of the output's size. */
public class ScriptIntrinsicYuvToRGB extends ScriptIntrinsic {
    private ScriptIntrinsicYuvToRGB(RenderScript rs) {
        super(rs, Operation.YUV_TO_RGB);
    }

    /** Apps pass all sorts of elements here, and none makes a difference. */
    public static ScriptIntrinsicYuvToRGB create(RenderScript rs, Element element) {
        return new ScriptIntrinsicYuvToRGB(rs);
    }

    public void setInput(Allocation in) {
        keepInput(in);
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
        Allocation in = input();
        requireRgba(elementOf(out));
        require(in != out && out.getType().getZ() <= 1, "The output must be a picture of its own.");
        Type frame = in.getType();
        long width = out.getType().getX(), height = Math.max(out.getType().getY(), 1), rows = Math.max(frame.getY(), 1);
        if (frame.getYuv() != 0) {
            require(frame.getX() >= width && rows >= height, "The frame is smaller than the output.");
            compute(0, in, out, null);
            return;
        }
        int rowBytes = frame.getX() * in.getElement().getBytesSize();
        long needed = width * height + 2 * ((width + 1) / 2) * ((height + 1) / 2);
        require(rowBytes * rows >= needed, "An NV21 frame of the output's size needs " + needed + " bytes.");
        compute(rowBytes, in, out, null);
    }
}
