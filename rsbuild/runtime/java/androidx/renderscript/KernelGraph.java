package androidx.renderscript;

import androidx.renderscript.Script.FieldID;
import androidx.renderscript.Script.KernelID;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The kernels and connections of a group from {@link ScriptGroup.Builder}.
 *
 * <p>The graph's nodes are scripts, since the kernels of one share its variables. A script runs once all that feed it
 * have run, and its own kernels run in the order that they were added.
 */
final class KernelGraph {
    /** Carries a kernel's output to another's input, or else to a variable. */
    private static final class Connection {
        final Type type;
        final KernelID from, toKernel;
        final FieldID toField;

        Connection(Type type, KernelID from, KernelID toKernel, FieldID toField) {
            this.type = type;
            this.from = from;
            this.toKernel = toKernel;
            this.toField = toField;
        }

        Script target() {
            return toKernel != null ? toKernel.script : toField.script;
        }
    }

    private final Map<Script, Set<KernelID>> kernels = new LinkedHashMap<>();
    private final List<Connection> connections = new ArrayList<>();

    void add(KernelID kernel) {
        if (!connections.isEmpty()) {
            throw new RSInvalidStateException("Add all of a group's kernels before its first connection.");
        }
        if (!kernels.containsKey(kernel.script)) {
            kernels.put(kernel.script, new LinkedHashSet<KernelID>());
        }
        kernels.get(kernel.script).add(kernel);
    }

    /** One of {@code toKernel} and {@code toField} is null. */
    void connect(Type type, KernelID from, KernelID toKernel, FieldID toField) {
        Connection connection = new Connection(type, from, toKernel, toField);
        if (!has(from) || !(toKernel != null ? has(toKernel) : kernels.containsKey(toField.script))) {
            throw new RSInvalidStateException("Both ends of a connection must have been added to the group.");
        }
        if (reachable(connection.target(), false).contains(from.script)) {
            throw new RSInvalidStateException("This connection would make a loop among the group's scripts.");
        }
        connections.add(connection);
    }

    private boolean has(KernelID kernel) {
        return kernels.containsKey(kernel.script) && kernels.get(kernel.script).contains(kernel);
    }

    /** The script itself, and all that connections lead to from it. */
    private Set<Script> reachable(Script start, boolean backwardsToo) {
        Set<Script> found = new HashSet<>();
        found.add(start);
        for (boolean grew = true; grew; ) {
            grew = false;
            for (Connection connection : connections) {
                grew |= found.contains(connection.from.script) && found.add(connection.target());
                grew |= backwardsToo && found.contains(connection.target()) && found.add(connection.from.script);
            }
        }
        return found;
    }

    /** Makes the allocations between the kernels. Later changes to the graph do not affect the result. */
    Launches prepare(RenderScript rs) {
        if (kernels.isEmpty()) {
            throw new RSInvalidStateException("A group needs at least one kernel.");
        }
        if (reachable(kernels.keySet().iterator().next(), true).size() < kernels.size()) {
            throw new RSInvalidStateException("All the scripts of a group must be connected to one another.");
        }
        Launches launches = new Launches(inOrder());
        for (Connection connection : connections) {
            Launch source = launches.byKernel.get(connection.from);
            if (source.out == null) { // all the connections from one kernel share its output
                source.out = Allocation.createTyped(rs, connection.type);
                source.isOutputConnected = true;
            }
            if (connection.toKernel != null) {
                Launch target = launches.byKernel.get(connection.toKernel);
                target.in = source.out;
                target.isInputConnected = true;
            } else {
                launches.fields.put(connection.toField, source.out);
            }
        }
        return launches;
    }

    private List<KernelID> inOrder() {
        List<KernelID> order = new ArrayList<>();
        Set<Script> placed = new HashSet<>();
        for (Script script : kernels.keySet()) {
            place(script, placed, order);
        }
        return order;
    }

    private void place(Script script, Set<Script> placed, List<KernelID> order) {
        if (placed.add(script)) {
            for (Connection connection : connections) {
                if (connection.target() == script) {
                    place(connection.from.script, placed, order);
                }
            }
            order.addAll(kernels.get(script));
        }
    }

    private static final class Launch {
        Allocation in, out;
        boolean isInputConnected, isOutputConnected;
    }

    /** A graph that is ready to run, once the app has given it the inputs and outputs that no connection gives. */
    static final class Launches {
        private final Map<KernelID, Launch> byKernel = new LinkedHashMap<>();
        private final Map<FieldID, Allocation> fields = new HashMap<>();

        private Launches(List<KernelID> order) {
            for (KernelID kernel : order) {
                byKernel.put(kernel, new Launch());
            }
        }

        void setInput(KernelID kernel, Allocation in) {
            Launch launch = byKernel.get(kernel);
            if (launch == null || !kernel.hasInput || launch.isInputConnected) {
                throw new RSIllegalArgumentException("The group has no such kernel with an input that is still open.");
            }
            launch.in = in;
        }

        void setOutput(KernelID kernel, Allocation out) {
            Launch launch = byKernel.get(kernel);
            if (launch == null || !kernel.hasOutput || launch.isOutputConnected) {
                throw new RSIllegalArgumentException("The group has no such kernel with an output that is still open.");
            }
            launch.out = out;
        }

        void run() {
            for (Map.Entry<KernelID, Launch> entry : byKernel.entrySet()) {
                KernelID kernel = entry.getKey();
                Launch launch = entry.getValue();
                if ((kernel.hasInput && launch.in == null) || (kernel.hasOutput && launch.out == null)) {
                    throw new RSInvalidStateException("Set each input and output of a group before it is executed.");
                }
            }
            for (Map.Entry<FieldID, Allocation> entry : fields.entrySet()) {
                entry.getKey().script.setVar(entry.getKey().slot, entry.getValue());
            }
            for (Map.Entry<KernelID, Launch> entry : byKernel.entrySet()) {
                KernelID kernel = entry.getKey();
                kernel.script.forEach(kernel.slot, entry.getValue().in, entry.getValue().out, null);
            }
        }
    }
}
