package androidx.renderscript;

/** A Gaussian blur of U8 or U8_4 cells. The picture's edges repeat. */
public class ScriptIntrinsicBlur extends ScriptIntrinsic {
    private static final float DEFAULT_RADIUS = 5, MOST_RADIUS = 25;
    private static final int ONE = 1 << 16; // as a weight

    private int reach;

    private ScriptIntrinsicBlur(RenderScript rs) {
        super(rs, Operation.BLUR);
        setRadius(DEFAULT_RADIUS);
    }

    public static ScriptIntrinsicBlur create(RenderScript rs, Element element) {
        check(element);
        return new ScriptIntrinsicBlur(rs);
    }

    private static void check(Element element) {
        int lanes = element.getVectorSize();
        require(isBytes(element) && (lanes == 1 || lanes == 4), "The element must be U8 or U8_4.");
    }

    private static void requireRows(Allocation picture) {
        require(picture == null || picture.getType().getY() > 0, "A blur needs allocations of two dimensions.");
    }

    /** In pixels, above 0 and up to 25. */
    public synchronized void setRadius(float radius) {
        require(radius > 0 && radius <= MOST_RADIUS, "The radius must be above 0 and at most 25.");
        reach = (int) Math.ceil(radius);
        double sigma = 0.4 * radius + 0.6, total = 0;
        double[] bell = new double[reach + 1];
        for (int distance = 0; distance <= reach; distance++) {
            bell[distance] = StrictMath.exp(-distance * distance / (2 * sigma * sigma));
            total += distance == 0 ? bell[0] : 2 * bell[distance];
        }
        float[] weights = new float[reach + 1];
        weights[0] = ONE / 2; // the centre counts twice, and takes what rounding leaves
        for (int distance = 1; distance <= reach; distance++) {
            weights[distance] = Math.round(bell[distance] / total * ONE);
            weights[0] -= weights[distance];
        }
        setNumbers(weights);
    }

    public void setInput(Allocation in) {
        requireRows(in);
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
    synchronized void launch(int slot, Allocation unused, Allocation out, LaunchOptions options) {
        Allocation in = input();
        check(elementOf(out));
        requireRows(out);
        requireSameElement(in, out);
        requireSameSize(in, out);
        computeApart(reach, in, out, options);
    }
}
