package androidx.renderscript;

import java.util.ArrayList;
import java.util.List;

/**
 * The base of the built-in image operations. Each is an instance of the one script in librsbuild.rsbuild_intrinsics.so.
 *
 * <p>That script checks and prepares each call, so these classes only keep settings, and refuse wrong ones early. The
 * slots that callers and groups see are not the script's: a kernel's slot tells a subclass what to do, and the only
 * field is the input.
 */
public abstract class ScriptIntrinsic extends Script {
    static final int READS = 1, WRITES = 2; // bits of a kernel's signature

    private static final int FLOAT4_BYTES = 16;
    private static final int PACKET_BYTES = 208; // enough for the arguments of any operation

    /** The script's invokables, in its order. */
    enum Operation {
        BLUR, CONVOLVE, COLOR_MATRIX, BLEND, RESIZE, YUV_TO_RGB, LUT, LUT_3D, HISTOGRAM, HISTOGRAM_DOT
    }

    final Setting setting = new Setting(); // the input, or else a table or a histogram's output

    ScriptIntrinsic(RenderScript rs) {
        super(ScriptC.instantiate(rs, "rsbuild_intrinsics", null), rs);
    }

    // What groups call

    /** Makes a {@link Call}, and runs it. */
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
        require(object == null || object instanceof Allocation, "An intrinsic's field must be an allocation.");
        keep((Allocation) object);
    }

    @Override
    public void destroy() {
        super.destroy();
        setting.set(null);
    }

    // For subclasses

    KernelID kernel(int slot, int signature) {
        return createKernelID(slot, signature, null, null);
    }

    FieldID inputField() {
        return createFieldID(0, null);
    }

    void keep(Allocation allocation) {
        rs.idOf(allocation);
        setting.set(allocation);
    }

    Allocation input() {
        return setting.get("There is no input. Call setInput first.");
    }

    /** The arguments with which every operation starts. Subclasses add their own. */
    final class Call extends FieldPacker {
        private final Operation operation;
        private final List<Allocation> copies = new ArrayList<>(0); // of adapters that the script cannot take
        private final Allocation output, written;
        private boolean isEmpty;

        /** The range is over the output's cells, or for a histogram the input's. RenderScript cuts it to them. */
        Call(Operation operation, Allocation in, Allocation out, LaunchOptions options) {
            super(PACKET_BYTES);
            this.operation = operation;
            add(in);
            output = out;
            written = pack(out);
            boolean counts = operation == Operation.HISTOGRAM || operation == Operation.HISTOGRAM_DOT;
            int[] range = (options == null ? new LaunchOptions() : options).within(counts ? in : out);
            for (int n = 0; n < range.length; n += 2) {
                addI32(range[n]);
                addI32(range[n + 1]);
                isEmpty |= range[n + 1] != 0 && range[n] >= range[n + 1];
            }
        }

        Call add(Allocation allocation) {
            pack(allocation);
            return this;
        }

        /** Returns what the script gets. */
        private Allocation pack(Allocation allocation) {
            require(allocation != null, "An allocation is null.");
            rs.idOf(allocation); // refuses one of another context
            Allocation given = allocation;
            if (allocation instanceof AllocationAdapter && ((AllocationAdapter) allocation).skipsRows()) {
                given = Allocation.createTyped(rs, allocation.getType());
                copies.add(given);
                given.copyFrom(allocation);
            }
            align(RenderScript.getPointerSize());
            addObj(given);
            return given;
        }

        Call add(int number) {
            addI32(number);
            return this;
        }

        Call addFloats(float... numbers) {
            for (float number : numbers) {
                addF32(number);
            }
            return this;
        }

        Call addFloat4(float[] lanes) {
            align(FLOAT4_BYTES);
            return addFloats(lanes);
        }

        void run() {
            try {
                if (!isEmpty) {
                    invoke(operation.ordinal(), this);
                }
                if (written != output) {
                    output.copyFrom(written);
                }
            } finally {
                for (Allocation copy : copies) {
                    copy.destroy();
                }
            }
        }
    }

    // Checks

    static void require(boolean condition, String fault) {
        if (!condition) {
            throw new RSIllegalArgumentException(fault);
        }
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
}
