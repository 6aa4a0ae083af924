package androidx.renderscript;

/** Replaces each channel's value from a table of its own. At first the tables change nothing. */
public class ScriptIntrinsicLUT extends ScriptIntrinsic {
    private static final int VALUES = 256, CHANNELS = 4;

    private final byte[] bytes = new byte[CHANNELS * VALUES];
    private final Allocation table;

    private ScriptIntrinsicLUT(RenderScript rs) {
        super(rs);
        for (int n = 0; n < bytes.length; n++) {
            bytes[n] = (byte) n;
        }
        table = Allocation.createSized(rs, Element.U8(rs), bytes.length);
    }

    public static ScriptIntrinsicLUT create(RenderScript rs, Element element) {
        return new ScriptIntrinsicLUT(rs);
    }

    public void setRed(int index, int value) {
        set(0, index, value);
    }

    public void setGreen(int index, int value) {
        set(1, index, value);
    }

    public void setBlue(int index, int value) {
        set(2, index, value);
    }

    public void setAlpha(int index, int value) {
        set(3, index, value);
    }

    private synchronized void set(int channel, int index, int value) {
        require(index >= 0 && index < VALUES && value >= 0 && value < VALUES, "An index or a value is not 0 to 255.");
        bytes[channel * VALUES + index] = (byte) value;
    }

    public void forEach(Allocation in, Allocation out) {
        launch(0, in, out, null);
    }

    public void forEach(Allocation in, Allocation out, Script.LaunchOptions options) {
        launch(0, in, out, options);
    }

    public Script.KernelID getKernelID() {
        return kernel(0, READS | WRITES);
    }

    @Override
    synchronized void launch(int slot, Allocation in, Allocation out, LaunchOptions options) {
        table.copyFromUnchecked(bytes);
        new Call(Operation.LUT, in, out, options).add(table).run();
    }
}
