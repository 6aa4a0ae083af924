package androidx.renderscript;

import android.util.Log;
import androidx.renderscript.Script.FieldID;
import androidx.renderscript.Script.InvokeID;
import androidx.renderscript.Script.KernelID;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Several launches that are executed as one. They run one after another, just as if the app had made them itself.
 *
 * <p>{@link Builder2} makes a group from closures, and the older {@link Builder} from kernels and connections.
 */
public final class ScriptGroup extends BaseObj {
    private static final String VALID_NAME = "[A-Za-z0-9_-]{1,100}";

    private final KernelGraph.Launches launches; // of a group from Builder, which has none of the following
    private final List<Closure> closures;
    private final List<Input> inputs;
    private final Future[] outputs;

    private ScriptGroup(RenderScript rs, KernelGraph.Launches launches, List<Closure> closures, List<Input> inputs,
            Future... outputs) {
        super(0, rs);
        this.launches = launches;
        this.closures = new ArrayList<>(closures);
        this.inputs = new ArrayList<>(inputs);
        this.outputs = outputs.clone();
    }

    /** Runs a group from Builder2 on a value for each of its inputs. Returns its outputs, or null given too few. */
    public synchronized Object[] execute(Object... values) {
        id(); // which throws if the group is destroyed
        if (launches != null) {
            launches.run();
            return new Object[0];
        }
        Map<Input, Object> given = new HashMap<>();
        for (Input input : inputs) {
            int n = given.size();
            if (n >= values.length || values[n] instanceof Future || values[n] instanceof Input) {
                Log.e(RenderScript.LOG_TAG, "The group is not executed, as it was given no value for input " + n + ".");
                return null;
            }
            given.put(input, values[n]);
        }
        for (Closure closure : closures) {
            closure.run(given);
        }
        return valuesOf(outputs, given);
    }

    /** Runs a group from Builder, or one from Builder2 that has no inputs. */
    public void execute() {
        execute(new Object[0]);
    }

    /** Gives a kernel of a group from Builder the input that no connection gives it. */
    public synchronized void setInput(KernelID kernel, Allocation in) {
        requireLaunches().setInput(kernel, in);
    }

    /** Gives a kernel of a group from Builder the output that no connection takes. */
    public synchronized void setOutput(KernelID kernel, Allocation out) {
        requireLaunches().setOutput(kernel, out);
    }

    private KernelGraph.Launches requireLaunches() {
        if (launches == null) {
            throw new RSInvalidStateException("A group from Builder2 takes its inputs as the arguments of execute().");
        }
        return launches;
    }

    /** What an argument stands for in one execution. */
    private static Object valueOf(Object argument, Map<Input, Object> given) {
        if (argument instanceof Future) {
            return valueOf(((Future) argument).value, given);
        }
        if (argument instanceof Input && !given.containsKey(argument)) {
            throw new RSIllegalArgumentException("The group uses an input of another group.");
        }
        return argument instanceof Input ? given.get(argument) : argument;
    }

    private static Object[] valuesOf(Object[] arguments, Map<Input, Object> given) {
        Object[] values = new Object[arguments.length];
        for (int n = 0; n < values.length; n++) {
            values[n] = valueOf(arguments[n], given);
        }
        return values;
    }

    /** Stands for a value that is given to {@link #execute}. */
    public static final class Input {
        private Input() {}
    }

    /** Stands for what a closure leaves behind: its output, or the value that it gave a variable. */
    public static final class Future {
        private final Object value;

        private Future(Object value) {
            this.value = value;
        }
    }

    /** Sets a variable before a closure runs. The value may be a {@link Future} or an {@link Input}. */
    public static final class Binding {
        private final FieldID field;
        private final Object value;

        public Binding(FieldID field, Object value) {
            this.field = field;
            this.value = value;
        }

        public FieldID getField() {
            return field;
        }

        public Object getValue() {
            return value;
        }
    }

    /** One launch of a kernel or call of an invokable function, with its arguments and the variables that it needs. */
    public static final class Closure extends BaseObj {
        private final KernelID kernel; // one of these two is null
        private final InvokeID invokable;
        private final Allocation output;
        private final List<Object> arguments = new ArrayList<>();
        private final Map<FieldID, Object> variables = new LinkedHashMap<>();

        private Closure(RenderScript rs, KernelID kernel, InvokeID invokable, Allocation output, Object[] given) {
            super(0, rs);
            this.kernel = kernel;
            this.invokable = invokable;
            this.output = output;
            for (Object item : given) {
                if (item instanceof Binding) {
                    variables.put(((Binding) item).field, ((Binding) item).value);
                } else {
                    arguments.add(item);
                }
            }
        }

        public Future getReturn() {
            return new Future(output);
        }

        /** The value that this closure binds to the variable. An allocation shows what the closure writes to it. */
        public Future getGlobal(FieldID field) {
            return new Future(variables.get(field));
        }

        private void run(Map<Input, Object> given) {
            for (Map.Entry<FieldID, Object> variable : variables.entrySet()) {
                Object value = valueOf(variable.getValue(), given);
                if (value != null || !(variable.getValue() instanceof Future)) { // or no closure has bound it
                    set(variable.getKey(), value);
                }
            }
            Object[] values = valuesOf(arguments.toArray(), given);
            if (invokable != null) {
                FieldPacker packet = values.length == 0 ? null : FieldPacker.createFromArray(values);
                invokable.script.invoke(invokable.slot, packet);
                return;
            }
            Allocation[] ins = new Allocation[values.length];
            for (int n = 0; n < ins.length; n++) {
                if (!(values[n] instanceof Allocation)) {
                    throw new RSIllegalArgumentException("Argument " + n + " of a kernel's closure is no Allocation.");
                }
                ins[n] = (Allocation) values[n];
            }
            if (kernel.hasOutput) {
                kernel.script.forEach(kernel.slot, ins, output, null);
            } else {
                kernel.script.forEach(kernel.slot, ins, null, null, ins.length > 0 ? null : rangeOf(output.getType()));
            }
        }

        /** A kernel that has neither an input nor an output is launched over the cells of its closure's type. */
        private static Script.LaunchOptions rangeOf(Type type) {
            return new Script.LaunchOptions()
                    .setX(0, Math.max(type.getX(), 1))
                    .setY(0, Math.max(type.getY(), 1))
                    .setZ(0, Math.max(type.getZ(), 1));
        }

        private static void set(FieldID field, Object value) {
            if (value == null || value instanceof BaseObj) {
                field.script.setVar(field.slot, (BaseObj) value);
            } else if (value instanceof Integer) { // which may be for a char or a short
                field.script.setVar(field.slot, ((Integer) value).intValue());
            } else {
                field.script.setVar(field.slot, FieldPacker.createFromArray(new Object[] {value}));
            }
        }
    }

    /** Makes a group of closures, which run in the order that they are added. */
    public static final class Builder2 {
        private final RenderScript rs;
        private final List<Closure> closures = new ArrayList<>();
        private final List<Input> inputs = new ArrayList<>();

        public Builder2(RenderScript rs) {
            this.rs = rs;
        }

        public Input addInput() {
            Input input = new Input();
            inputs.add(input);
            return input;
        }

        /** Each of the rest is an input of the kernel, or a {@link Binding}. The output has {@code type}. */
        public Closure addKernel(KernelID kernel, Type type, Object... argumentsAndBindings) {
            rs.idOf(kernel);
            return add(new Closure(rs, kernel, null, Allocation.createTyped(rs, type), argumentsAndBindings));
        }

        public Closure addInvoke(InvokeID invokable, Object... argumentsAndBindings) {
            rs.idOf(invokable);
            return add(new Closure(rs, null, invokable, null, argumentsAndBindings));
        }

        private Closure add(Closure closure) {
            closures.add(closure);
            return closure;
        }

        public ScriptGroup create(String name, Future... outputs) {
            if (name == null || !name.matches(VALID_NAME)) {
                throw new RSIllegalArgumentException("A group's name is 1 to 100 letters, digits, '-' or '_'.");
            }
            return new ScriptGroup(rs, null, closures, inputs, outputs);
        }
    }

    /** Makes a group of kernels whose outputs are connected to the inputs or variables of others. */
    public static final class Builder {
        private final RenderScript rs;
        private final KernelGraph graph = new KernelGraph();

        public Builder(RenderScript rs) {
            this.rs = rs;
        }

        public Builder addKernel(KernelID kernel) {
            rs.idOf(kernel);
            graph.add(kernel);
            return this;
        }

        public Builder addConnection(Type type, KernelID from, KernelID to) {
            graph.connect(type, from, to, null);
            return this;
        }

        public Builder addConnection(Type type, KernelID from, FieldID to) {
            graph.connect(type, from, null, to);
            return this;
        }

        public ScriptGroup create() {
            return new ScriptGroup(rs, graph.prepare(rs), new ArrayList<Closure>(), new ArrayList<Input>());
        }
    }
}
