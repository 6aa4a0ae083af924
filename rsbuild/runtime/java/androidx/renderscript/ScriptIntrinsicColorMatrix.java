package androidx.renderscript;

/** Multiplies each cell by a matrix, and adds a constant. A byte of 255 stands for 1. */
public class ScriptIntrinsicColorMatrix extends ScriptIntrinsic {
    private static final int CELLS = 16, LANES = 4;

    private final float[] matrix = new Matrix4f().getArray();
    private final float[] constant = new float[LANES];

    private ScriptIntrinsicColorMatrix(RenderScript rs) {
        super(rs);
    }

    public static ScriptIntrinsicColorMatrix create(RenderScript rs) {
        return new ScriptIntrinsicColorMatrix(rs);
    }

    /** The element is not used, as each launch goes by its allocations'. */
    public static ScriptIntrinsicColorMatrix create(RenderScript rs, Element element) {
        return create(rs);
    }

    public synchronized void setColorMatrix(Matrix4f m) {
        System.arraycopy(m.getArray(), 0, matrix, 0, CELLS);
    }

    /** The fourth lane passes unchanged. */
    public void setColorMatrix(Matrix3f m) {
        setColours(m.getArray());
    }

    /** What the first input lane adds to each output lane, then the second, then the third. */
    private void setColours(float... shares) {
        Matrix4f whole = new Matrix4f();
        for (int lane = 0; lane < 3; lane++) {
            System.arraycopy(shares, 3 * lane, whole.getArray(), LANES * lane, 3);
        }
        setColorMatrix(whole);
    }

    public void setGreyscale() {
        setColours(0.299f, 0.299f, 0.299f, 0.587f, 0.587f, 0.587f, 0.114f, 0.114f, 0.114f);
    }

    public void setYUVtoRGB() {
        setColours(1, 1, 1, 0, -0.39465f, 2.03211f, 1.13983f, -0.5806f, 0);
    }

    public void setRGBtoYUV() {
        setColours(0.299f, -0.14713f, 0.615f, 0.587f, -0.28886f, -0.51499f, 0.114f, 0.436f, -0.10001f);
    }

    public void setAdd(Float4 add) {
        setAdd(add.x, add.y, add.z, add.w);
    }

    public synchronized void setAdd(float r, float g, float b, float a) {
        System.arraycopy(new float[] {r, g, b, a}, 0, constant, 0, LANES);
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
        new Call(Operation.COLOR_MATRIX, in, out, options).addFloats(matrix).addFloat4(constant).run();
    }
}
