package androidx.renderscript;

/**
 * The base of the built-in image operations. Each is an instance of the one script in librsbuild.rsbuild_intrinsics.so.
 *
 * <p>That script trusts what it is given, so every size and element is checked here first. The slots that callers and
 * groups see are not the script's: a kernel's slot tells a subclass what to do, and the only field is the input.
 */
public abstract class ScriptIntrinsic extends Script {
    static final int READS = 1, WRITES = 2; // bits of a kernel's signature

    private static final int NARROW = 128, WIDE = 2048; // pixels across a tile
    private static final int INPUT = 0, OUTPUT = 1, TABLE = 2, FRAME = 3, JOB = 4, NUMBERS = 5; // the script's slots
    private static final int COMPUTE = 1;
    private static final int NUMBER_COUNT = 26, WORD = 4;

    /** In the script's order, each with the size of its tiles. A tall one repeats less of its neighbours' work. */
    enum Operation {
        BLEND(WIDE, 32), BLUR(NARROW, 384), COLOR_MATRIX(NARROW, 16), CONVOLVE(NARROW, 64), HISTOGRAM(WIDE, 64),
        LUT(WIDE, 16), LUT_3D(WIDE, 16), RESIZE(NARROW, 64), YUV_TO_RGB(WIDE, 32);

        final int width, height;

        Operation(int width, int height) {
            this.width = width;
            this.height = height;
        }
    }

    private final Operation operation;
    private volatile Allocation input;

    ScriptIntrinsic(RenderScript rs, Operation operation) {
        super(ScriptC.instantiate(rs, "rsbuild_intrinsics", null), rs);
        this.operation = operation;
    }

    // What groups call

    /** Checks the arguments, and calls {@link #compute}. */
    abstract void launch(int slot, Allocation in, Allocation out, LaunchOptions options);

    @Override
    protected void forEach(int slot, Allocation in, Allocation out, FieldPacker unused, LaunchOptions options) {
        launch(slot, in, out, options);
    }

    @Override
    protected void forEach(int slot, Allocation[] ins, Allocation out, FieldPacker unused, LaunchOptions options) {
        launch(slot, ins == null || ins.length == 0 ? null : ins[0], out, options);
    }

    @Override
    public void setVar(int slot, BaseObj object) {
        require(object == null || object instanceof Allocation, "The input must be an allocation.");
        input = (Allocation) object;
    }

    // For subclasses

    KernelID kernel(int slot, int signature) {
        return createKernelID(slot, signature, null, null);
    }

    FieldID inputField() {
        return createFieldID(INPUT, null);
    }

    void keepInput(Allocation allocation) {
        rs.idOf(allocation);
        input = allocation;
    }

    Allocation input() {
        Allocation set = input;
        if (set == null) {
            throw new RSInvalidStateException("There is no input. Call setInput first.");
        }
        return set;
    }

    void setNumbers(float... numbers) {
        FieldPacker packer = new FieldPacker(NUMBER_COUNT * WORD);
        for (float number : numbers) {
            packer.addF32(number);
        }
        super.setVar(NUMBERS, packer);
    }

    void setTable(Allocation table) {
        super.setVar(TABLE, table);
    }

    /** Runs over the output's cells, or for a histogram over the input's. The mode's meaning is the operation's own. */
    synchronized void compute(int mode, Allocation in, Allocation out, LaunchOptions options) {
        Type type = (operation == Operation.HISTOGRAM ? in : out).getType();
        LaunchOptions range = options == null ? new LaunchOptions() : options;
        int left = range.getXStart(), right = end(range.getXEnd(), type.getX());
        int top = range.getYStart(), bottom = end(range.getYEnd(), type.getY());
        int front = range.getZStart(), back = end(range.getZEnd(), type.getZ());
        if (left >= right || top >= bottom || front >= back) {
            return;
        }
        int[] job = {
            operation.ordinal(), mode, left, top, right, bottom, operation.width, operation.height,
            lanes(in), isFloat(in.getElement()) ? 1 : 0, lanes(out), isFloat(out.getElement()) ? 1 : 0,
        };
        FieldPacker packer = new FieldPacker(job.length * WORD);
        for (int value : job) {
            packer.addI32(value);
        }
        int columns = (right - left - 1) / operation.width + 1, rows = (bottom - top - 1) / operation.height + 1;
        LaunchOptions tiles = new LaunchOptions().setX(0, 1).setY(0, columns * rows).setZ(front, back);
        try {
            super.setVar(JOB, packer);
            super.setVar(INPUT, in);
            super.setVar(OUTPUT, out);
            super.setVar(FRAME, in.getType().getYuv() == 0 ? null : in);
            super.forEach(COMPUTE, (Allocation[]) null, null, null, tiles);
        } finally { // the script would keep their memory after they are destroyed
            super.setVar(INPUT, (BaseObj) null);
            super.setVar(OUTPUT, (BaseObj) null);
            super.setVar(FRAME, (BaseObj) null);
        }
    }

    /** For an operation that reads a cell's neighbours. It works from a copy if the output may overwrite them. */
    void computeApart(int mode, Allocation in, Allocation out, LaunchOptions options) {
        require(in.getType().getZ() <= 1 && out.getType().getZ() <= 1, "The pictures must not have a third dimension.");
        boolean isWindow = in instanceof AllocationAdapter || out instanceof AllocationAdapter;
        if (!isWindow && in != out && (in.sharedBitmap == null || in.sharedBitmap != out.sharedBitmap)) {
            compute(mode, in, out, options);
            return;
        }
        int width = in.getType().getX(), height = Math.max(in.getType().getY(), 1);
        Allocation copy = Allocation.createTyped(rs, Type.createXY(rs, in.getElement(), width, height));
        try {
            copy.copy2DRangeFrom(0, 0, width, height, in, 0, 0);
            compute(mode, copy, out, options);
        } finally {
            copy.destroy();
        }
    }

    private static int end(int asked, int size) {
        return asked == 0 ? Math.max(size, 1) : Math.min(asked, Math.max(size, 1));
    }

    // Checks

    static void require(boolean condition, String fault) {
        if (!condition) {
            throw new RSIllegalArgumentException(fault);
        }
    }

    static int lanes(Allocation allocation) {
        return allocation.getElement().getVectorSize();
    }

    static boolean isBytes(Element element) {
        return element.getDataType() == Element.DataType.UNSIGNED_8;
    }

    static boolean isFloat(Element element) {
        return element.getDataType() == Element.DataType.FLOAT_32;
    }

    static void requireBytesOrFloats(Element element) {
        require(isBytes(element) || isFloat(element), "The element must be U8 or F32, with 1 to 4 lanes.");
    }

    static void requireRgba(Element element) {
        require(isBytes(element) && element.getVectorSize() == 4, "The element must be U8_4 or RGBA_8888.");
    }

    static Element elementOf(Allocation allocation) {
        require(allocation != null, "An allocation is null.");
        return allocation.getElement();
    }

    static void requireSameElement(Allocation in, Allocation out) {
        boolean same = elementOf(in).getDataType() == elementOf(out).getDataType() && lanes(in) == lanes(out);
        require(same, "The input and the output must have the same element.");
    }

    static void requireSameSize(Allocation in, Allocation out) {
        Type a = in.getType(), b = out.getType();
        boolean same = a.getX() == b.getX() && end(0, a.getY()) == end(0, b.getY());
        require(same && end(0, a.getZ()) == end(0, b.getZ()), "The input and the output must have the same size.");
    }

    static void requireRgbaPair(Allocation in, Allocation out) {
        requireRgba(elementOf(in));
        requireRgba(elementOf(out));
        requireSameSize(in, out);
    }
}
