package androidx.renderscript;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;

/** An instance of a script, with variables of its own. Generated classes give names to what is called by slot here. */
public class Script extends BaseObj {
    private static final int INT_BYTES = 4, LONG_BYTES = 8;
    private static final Allocation[] NO_INPUTS = {};

    // Groups compare these by identity, so there is one for each slot.
    private final Map<Integer, KernelID> kernels = new HashMap<>();
    private final Map<Integer, InvokeID> invokables = new HashMap<>();
    private final Map<Integer, FieldID> fields = new HashMap<>();

    Script(int id, RenderScript rs) {
        super(id, rs);
        rs.mayHaveSentMessages(); // from init()
    }

    // Calls

    protected void invoke(int slot) {
        invoke(slot, null);
    }

    protected void invoke(int slot, FieldPacker arguments) {
        byte[] packet = arguments == null ? null : arguments.getData();
        try {
            Native.invoke(id(), slot, packet, packet == null ? 0 : packet.length);
        } catch (RSRuntimeException failure) {
            rs.report(failure);
        } finally {
            rs.mayHaveSentMessages();
        }
        keepAlive(arguments);
    }

    protected void forEach(int slot, Allocation in, Allocation out, FieldPacker userData) {
        forEach(slot, in, out, userData, null);
    }

    protected void forEach(int slot, Allocation in, Allocation out, FieldPacker userData, LaunchOptions options) {
        if (userData != null || options != null || (in == null && out == null)) {
            forEach(slot, in == null ? NO_INPUTS : new Allocation[] {in}, out, userData, options);
            return;
        }
        try {
            Native.forEach(id(), slot, rs.idOf(in), rs.idOf(out)); // the usual launch, which makes no garbage
        } catch (RSRuntimeException failure) {
            rs.report(failure);
        } finally {
            rs.mayHaveSentMessages();
        }
        keepAlive(in);
        keepAlive(out);
    }

    protected void forEach(int slot, Allocation[] ins, Allocation out, FieldPacker userData) {
        forEach(slot, ins, out, userData, null);
    }

    protected void forEach(int slot, Allocation[] ins, Allocation out, FieldPacker userData, LaunchOptions options) {
        Allocation[] inputs = ins == null ? NO_INPUTS : ins;
        if (inputs.length == 0 && out == null && options == null) {
            throw new RSIllegalArgumentException("A launch needs an input, an output, or launch options with a range.");
        }
        int[] ids = idsOf(inputs);
        int[] range = options == null ? null : options.within(inputs.length > 0 ? inputs[0] : out);
        byte[] data = userData == null ? null : userData.getData();
        try {
            Native.forEachWith(id(), slot, ids, rs.idOf(out), data, data == null ? 0 : data.length, range);
        } catch (RSRuntimeException failure) {
            rs.report(failure);
        } finally {
            rs.mayHaveSentMessages();
        }
        keepAlive(inputs, out);
        keepAlive(userData);
    }

    protected void reduce(int slot, Allocation[] ins, Allocation out, LaunchOptions options) {
        if (ins == null || ins.length == 0 || out == null) {
            throw new RSIllegalArgumentException("A reduction needs at least one input, and an output.");
        }
        int[] ids = idsOf(ins);
        try {
            Native.reduce(id(), slot, ids, rs.idOf(out), options == null ? null : options.within(ins[0]));
        } catch (RSRuntimeException failure) {
            rs.report(failure);
        } finally {
            rs.mayHaveSentMessages();
        }
        keepAlive(ins, out);
    }

    private int[] idsOf(Allocation[] inputs) {
        int[] ids = new int[inputs.length];
        for (int n = 0; n < ids.length; n++) {
            if (inputs[n] == null) {
                throw new RSIllegalArgumentException("Input " + n + " of the launch is null.");
            }
            ids[n] = rs.idOf(inputs[n]);
        }
        return ids;
    }

    /** Keeps this script and the object reachable up to here. */
    private void keepAlive(BaseObj object) {
        keepAlive();
        if (object != null) {
            object.keepAlive();
        }
    }

    /** A packer's bytes hold only the ids of its objects. */
    private void keepAlive(FieldPacker packer) {
        keepAlive();
        if (packer != null) {
            packer.keepObjectsAlive();
        }
    }

    private void keepAlive(Allocation[] inputs, Allocation out) {
        for (Allocation input : inputs) {
            input.keepAlive();
        }
        keepAlive(out);
    }

    // Variables

    public void setVar(int slot, boolean value) {
        setBits(slot, value ? 1 : 0, 1);
    }

    public void setVar(int slot, int value) {
        setBits(slot, value, INT_BYTES);
    }

    public void setVar(int slot, long value) {
        setBits(slot, value, LONG_BYTES);
    }

    public void setVar(int slot, float value) {
        setVar(slot, Float.floatToRawIntBits(value));
    }

    public void setVar(int slot, double value) {
        setVar(slot, Double.doubleToRawLongBits(value));
    }

    private void setBits(int slot, long bits, int size) {
        Native.setBits(id(), slot, bits, size);
        keepAlive();
    }

    public void setVar(int slot, BaseObj object) {
        Native.setObject(id(), slot, rs.idOf(object));
        keepAlive(object);
    }

    public void setVar(int slot, FieldPacker value) {
        byte[] data = value.getData();
        Native.setPacked(id(), slot, data, data.length);
        keepAlive(value);
    }

    /** The script's own tables say where the value holds objects, so the element and the dimensions are not needed. */
    public void setVar(int slot, FieldPacker value, Element element, int[] dimensions) {
        setVar(slot, value);
    }

    /** Points a pointer variable at the allocation's cells, or with null at nothing. */
    public void bindAllocation(Allocation allocation, int slot) {
        Native.bind(id(), slot, rs.idOf(allocation));
        keepAlive(allocation);
    }

    public boolean getVarB(int slot) {
        return read(slot, new byte[1]).get() != 0;
    }

    public int getVarI(int slot) {
        return read(slot, new byte[INT_BYTES]).getInt();
    }

    public long getVarJ(int slot) {
        return read(slot, new byte[LONG_BYTES]).getLong();
    }

    public float getVarF(int slot) {
        return Float.intBitsToFloat(getVarI(slot));
    }

    public double getVarD(int slot) {
        return Double.longBitsToDouble(getVarJ(slot));
    }

    /** Fills the packer's data with the variable's bytes. */
    public void getVarV(int slot, FieldPacker into) {
        read(slot, into.getData());
    }

    private ByteBuffer read(int slot, byte[] into) {
        Native.getPacked(id(), slot, into, into.length);
        keepAlive();
        return ByteBuffer.wrap(into).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Sets the zone of the script's rsLocaltime, by a name such as America/New_York. */
    public void setTimeZone(String zone) {
        Native.setTimeZone(id(), zone);
        keepAlive();
    }

    /** Only the support library's own intrinsics had a use for this. */
    protected void setIncSupp(boolean unused) {}

    protected boolean isIncSupp() {
        return false;
    }

    // What groups are made of

    /** A kernel of one instance of a script. */
    public static final class KernelID extends BaseObj {
        private static final int HAS_INPUT = 1, HAS_OUTPUT = 2; // bits of a signature

        final Script script;
        final int slot;
        final boolean hasInput, hasOutput;

        KernelID(Script script, int slot, int signature) {
            super(0, script.rs);
            this.script = script;
            this.slot = slot;
            hasInput = (signature & HAS_INPUT) != 0;
            hasOutput = (signature & HAS_OUTPUT) != 0;
        }
    }

    /** An invokable function of one instance of a script. */
    public static final class InvokeID extends BaseObj {
        final Script script;
        final int slot;

        InvokeID(Script script, int slot) {
            super(0, script.rs);
            this.script = script;
            this.slot = slot;
        }
    }

    /** A variable of one instance of a script. */
    public static final class FieldID extends BaseObj {
        final Script script;
        final int slot;

        FieldID(Script script, int slot) {
            super(0, script.rs);
            this.script = script;
            this.slot = slot;
        }
    }

    protected KernelID createKernelID(int slot, int signature, Element in, Element out) {
        return oneOf(kernels, slot, new KernelID(this, slot, signature));
    }

    protected InvokeID createInvokeID(int slot) {
        return oneOf(invokables, slot, new InvokeID(this, slot));
    }

    protected FieldID createFieldID(int slot, Element element) {
        return oneOf(fields, slot, new FieldID(this, slot));
    }

    private static <T> T oneOf(Map<Integer, T> known, int slot, T fresh) {
        synchronized (known) {
            if (!known.containsKey(slot)) {
                known.put(slot, fresh);
            }
            return known.get(slot);
        }
    }

    /** It has never had any members. */
    public static class Builder {
        Builder() {}
    }

    /** The base of the generated ScriptField_ classes: an allocation of structs. */
    public static class FieldBase {
        protected Element mElement;
        protected Allocation mAllocation;

        protected FieldBase() {}

        protected void init(RenderScript rs, int count) {
            init(rs, count, 0);
        }

        protected void init(RenderScript rs, int count, int usages) {
            mAllocation = Allocation.createSized(rs, mElement, count, Allocation.USAGE_SCRIPT | usages);
        }

        public Element getElement() {
            return mElement;
        }

        public Type getType() {
            return mAllocation.getType();
        }

        public Allocation getAllocation() {
            return mAllocation;
        }

        public void updateAllocation() {}
    }

    /** Limits a launch to a range of cells. Each end is left out, and an axis with no range is covered whole. */
    public static final class LaunchOptions {
        private static final int X = 0, Y = 2, Z = 4;

        private final int[] range = new int[6]; // the start and the end of each axis; an end of 0 is no limit

        public LaunchOptions() {}

        public LaunchOptions setX(int start, int end) {
            return set(X, start, end);
        }

        public LaunchOptions setY(int start, int end) {
            return set(Y, start, end);
        }

        public LaunchOptions setZ(int start, int end) {
            return set(Z, start, end);
        }

        private LaunchOptions set(int axis, int start, int end) {
            if (start < 0 || end <= start) {
                throw new RSIllegalArgumentException("A range from " + start + " to " + end + " is negative or empty.");
            }
            range[axis] = start;
            range[axis + 1] = end;
            return this;
        }

        public int getXStart() {
            return range[X];
        }

        public int getXEnd() {
            return range[X + 1];
        }

        public int getYStart() {
            return range[Y];
        }

        public int getYEnd() {
            return range[Y + 1];
        }

        public int getZStart() {
            return range[Z];
        }

        public int getZEnd() {
            return range[Z + 1];
        }

        /** RenderScript cuts a range that reaches past the allocation, if the launch has one, and apps rely on that. */
        int[] within(Allocation cells) {
            int[] cut = range.clone();
            if (cells != null) {
                Type type = cells.getType();
                cut[X + 1] = Math.min(cut[X + 1], Math.max(type.getX(), 1));
                cut[Y + 1] = Math.min(cut[Y + 1], Math.max(type.getY(), 1));
                cut[Z + 1] = Math.min(cut[Z + 1], Math.max(type.getZ(), 1));
            }
            return cut;
        }
    }
}
