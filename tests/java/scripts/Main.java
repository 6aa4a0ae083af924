import android.graphics.Bitmap;
import android.media.Image;
import android.view.Surface;
import androidx.renderscript.*;
import demo.ScriptC_steps;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.*;
import java.util.concurrent.*;

/** Runs the cases that its arguments name, each a static method. Prints `NAME ok` for each, or why not. */
public class Main {
    static RenderScript rs;

    public static void main(String[] names) throws Exception {
        for (String name : names) {
            rs = RenderScript.create(null);
            try {
                Main.class.getDeclaredMethod(name).invoke(null);
                System.out.println(name + " ok");
            } catch (java.lang.reflect.InvocationTargetException failure) {
                Throwable cause = failure.getCause();
                System.out.println(name + " " + cause + " " + Arrays.toString(cause.getStackTrace()));
            }
            RenderScript.releaseAllContexts();
        }
    }

    static void same(Object got, Object want) {
        if (!Objects.deepEquals(got, want)) throw new AssertionError(Arrays.deepToString(new Object[] {got, want}));
    }

    static void holds(Allocation allocation, int... want) {
        int[] got = new int[want.length];
        allocation.copyTo(got);
        same(got, want);
    }

    static void refused(Class<? extends RSRuntimeException> kind, Runnable misuse) {
        try {
            misuse.run();
        } catch (RSRuntimeException failure) {
            same(failure.getClass(), kind);
            return;
        }
        throw new AssertionError("nothing was thrown");
    }

    static Allocation ints(int... values) {
        Allocation allocation = Allocation.createSized(rs, Element.I32(rs), values.length);
        allocation.copyFrom(values);
        return allocation;
    }

    static Type three() {
        return Type.createX(rs, Element.I32(rs), 3);
    }

    /** Collects each message as its id, its length and its first word. */
    static class Inbox extends RenderScript.RSMessageHandler {
        final BlockingQueue<List<Integer>> messages = new LinkedBlockingQueue<>();

        @Override
        public void run() {
            messages.add(Arrays.asList(mID, mLength, mData[0]));
        }

        void expect(Integer... want) throws InterruptedException {
            same(messages.poll(60, TimeUnit.SECONDS), Arrays.asList(want));
        }
    }

    /** Reaches the methods that generated classes guard with checks of their own. */
    static class Raw extends ScriptC_steps {
        Raw() {
            super(rs());
        }

        static RenderScript rs() {
            return Main.rs;
        }

        void launch(int slot, Allocation out, Allocation... ins) {
            forEach(slot, ins, out, null);
        }

        void call(int slot, FieldPacker arguments) {
            invoke(slot, arguments);
        }
    }

    // Contexts and objects

    static void oneContextIsShared() {
        same(RenderScript.create(null) == rs, true);
        Allocation kept = ints(1);
        rs.destroy();
        holds(kept, 1);
        RenderScript.releaseAllContexts();
        refused(RSInvalidStateException.class, () -> holds(kept, 1));
        refused(RSInvalidStateException.class, rs::finish);
        same(RenderScript.create(null) == rs, false);
    }

    static void contextsKeepTheirObjectsApart() {
        RenderScript other = RenderScript.createMultiContext(null, RenderScript.ContextType.NORMAL, 0, 24);
        ScriptC_steps script = new ScriptC_steps(other);
        refused(RSIllegalArgumentException.class, () -> script.set_table(ints(1)));
        other.destroy();
        refused(RSInvalidStateException.class, () -> script.set_offset(1));
        refused(RSInvalidStateException.class, other::destroy);
        holds(ints(2), 2);
    }

    static void aDestroyedObjectIsRefusedButAScriptKeepsItsCells() {
        ScriptC_steps script = new ScriptC_steps(rs);
        Allocation table = ints(10, 20), cells = ints(1, 2);
        script.set_table(table);
        table.destroy();
        refused(RSInvalidStateException.class, table::destroy);
        refused(RSInvalidStateException.class, () -> script.forEach_twice(table, cells));
        script.forEach_addTable(cells, cells);
        holds(cells, 11, 22);
        script.destroy();
        refused(RSInvalidStateException.class, () -> script.forEach_twice(cells, cells));
    }

    static void aNameIsGivenOnce() {
        Allocation named = ints(1);
        refused(RSIllegalArgumentException.class, () -> named.setName(""));
        named.setName("first");
        refused(RSIllegalArgumentException.class, () -> named.setName("second"));
        same(named.getName(), "first");
    }

    // Scripts

    static void eachInstanceHasItsOwnVariables() {
        ScriptC_steps a = new ScriptC_steps(rs), b = new ScriptC_steps(rs);
        a.set_offset(-5);
        a.set_wide(1L << 40);
        a.set_gain(1.5f);
        a.set_precise(0.1);
        a.set_enabled(true);
        a.setVar(5, 0x107);
        b.invoke_setOffset(3, 4f);
        same(Arrays.asList(a.getVarI(0), a.getVarJ(1), a.getVarF(2), a.getVarD(3), a.getVarB(4), a.getVarI(5)),
                Arrays.asList(-5, 1L << 40, 1.5f, 0.1, true, 7));
        FieldPacker packed = new FieldPacker(4);
        b.getVarV(0, packed);
        same(packed.getData(), new byte[] {7, 0, 0, 0});
        same(b.getVarB(4), false);
    }

    static void aRangeLimitsALaunchAndIsCutToTheAllocation() {
        ScriptC_steps script = new ScriptC_steps(rs);
        Allocation grid = Allocation.createTyped(rs, Type.createXY(rs, Element.I32(rs), 3, 2));
        script.forEach_place(grid, new Script.LaunchOptions().setX(1, 99).setY(1, 2));
        holds(grid, 0, 0, 0, 0, 11, 12);
        same(script.reduce_total(ints(1, 2, 4), new Script.LaunchOptions().setX(1, 3)).get(), 6);
        refused(RSIllegalArgumentException.class, () -> new Script.LaunchOptions().setX(2, 2));
        Script.LaunchOptions beyond = new Script.LaunchOptions().setX(5, 9);
        refused(RSIllegalArgumentException.class, () -> script.forEach_place(grid, beyond));
    }

    static void aKernelMayHaveOnlyARange() {
        ScriptC_steps script = new ScriptC_steps(rs);
        Allocation marks = ints(0, 0, 0);
        script.bind_bound(marks);
        script.forEach_mark(new Script.LaunchOptions().setX(1, 3));
        holds(marks, 0, 1, 1);
    }

    static void wrongSlotsSizesAndKindsAreRefused() {
        Raw script = new Raw();
        Allocation cells = ints(1, 2), bytes = Allocation.createSized(rs, Element.U8(rs), 2);
        int twice = 2, table = 7;
        for (Runnable misuse : Arrays.<Runnable>asList(
                () -> script.launch(99, cells, cells),
                () -> script.launch(twice, bytes, cells),
                () -> script.launch(twice, cells, ints(1, 2, 3)),
                () -> script.launch(twice, cells),
                () -> script.launch(twice, cells, (Allocation) null),
                () -> script.launch(twice, null),
                () -> script.call(99, null),
                () -> script.call(0, new FieldPacker(2)),
                () -> script.setVar(99, 1),
                () -> script.setVar(-1, 1),
                () -> script.setVar(table, 12345),
                () -> script.setVar(0, cells),
                () -> script.setVar(table, Element.I32(rs)),
                () -> script.bindAllocation(cells, 0))) {
            refused(RSIllegalArgumentException.class, misuse);
        }
        script.launch(twice, cells, cells);
        holds(cells, 2, 4);
    }

    static void aClassThatDoesNotFitItsLibraryIsRefused() {
        class Stale extends ScriptC {
            Stale(String name) {
                super(Main.rs, name, new byte[] {1}, new byte[] {1});
            }
        }
        for (String name : Arrays.asList("steps", "absent")) {
            try {
                new Stale(name);
                throw new AssertionError("nothing was thrown");
            } catch (RSRuntimeException failure) {
                same(failure.getMessage().isEmpty(), false);
            }
        }
    }

    static void aScriptsErrorGoesToTheHandlerOrIsThrown() {
        ScriptC_steps script = new ScriptC_steps(rs);
        script.set_table(ints(1));
        refused(RSRuntimeException.class, script::invoke_copyOutside);
        List<String> errors = new ArrayList<>();
        rs.setErrorHandler(new RenderScript.RSErrorHandler() {
            @Override
            public void run() {
                errors.add(mErrorMessage);
            }
        });
        script.invoke_copyOutside();
        same(errors.size(), 1);
    }

    static void manyThreadsMayLaunchAndDestroy() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(4);
        List<Future<?>> results = new ArrayList<>();
        Allocation[] contested = {ints(0, 0)};
        for (int thread = 0; thread < 4; thread++) {
            int offset = thread;
            results.add(threads.submit(() -> {
                ScriptC_steps script = new ScriptC_steps(rs);
                script.set_offset(offset);
                for (int round = 0; round < 300; round++) {
                    Allocation own = ints(round, 1);
                    script.forEach_add(own, own);
                    holds(own, round + offset, 1 + offset);
                    try {
                        Allocation theirs = contested[0];
                        script.forEach_add(theirs, theirs);
                        contested[0] = own;
                        theirs.destroy();
                    } catch (RSInvalidStateException destroyedMeanwhile) {
                        contested[0] = own;
                    }
                }
            }));
        }
        threads.shutdown();
        for (Future<?> result : results) result.get();
    }

    // Messages

    /** A JVM that exits waits for threads in native code. The hook prints the outcome anew if it fails. */
    static void messagesArriveDuringExitWithNoThreadWaitingInNativeCode() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            try {
                Thread deliverer = Thread.getAllStackTraces().keySet().stream()
                        .filter(thread -> thread.getName().equals("RenderScript messages")).findAny().get();
                for (int tries = 0; deliverer.getState() != Thread.State.TIMED_WAITING; tries++) {
                    same(tries < 2000, true);
                    Thread.sleep(10);
                }
                RenderScript late = RenderScript.create(null);
                Inbox inbox = new Inbox();
                late.setMessageHandler(inbox);
                new ScriptC_steps(late).invoke_announce(3, 1);
                inbox.expect(3, 4, 0);
            } catch (Throwable failure) {
                System.out.println("messagesArriveDuringExitWithNoThreadWaitingInNativeCode " + failure);
            }
        }));
    }

    static void messagesArriveInOrderAtTheirOwnContext() throws Exception {
        RenderScript other = RenderScript.createMultiContext(null, RenderScript.ContextType.NORMAL, 0, 24);
        Inbox ours = new Inbox(), theirs = new Inbox();
        rs.setMessageHandler(ours);
        other.setMessageHandler(theirs);
        new ScriptC_steps(other).invoke_announce(8, 1);
        new ScriptC_steps(rs).invoke_announce(7, 3000);
        theirs.expect(8, 4, 0);
        for (int n = 0; n < 3000; n++) ours.expect(7, 4, n);
        rs.sendMessage(9, new int[] {5, 6});
        ours.expect(9, 8, 5);
        other.destroy();
    }

    static void aHandlerMayCallTheApiAndMayThrow() throws Exception {
        ScriptC_steps script = new ScriptC_steps(rs);
        BlockingQueue<Throwable> uncaught = new LinkedBlockingQueue<>();
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> uncaught.add(failure));
        Inbox inbox = new Inbox() {
            @Override
            public void run() {
                if (mID == 2) {
                    super.run();
                    return;
                }
                script.invoke_announce(2, 1);
                rs.finish();
                throw new IllegalStateException("from the handler");
            }
        };
        rs.setMessageHandler(inbox);
        script.invoke_announce(1, 1);
        inbox.expect(2, 4, 0);
        same(uncaught.take().getMessage(), "from the handler");
        Thread.setDefaultUncaughtExceptionHandler(null);
    }

    // Groups

    static void connectedKernelsRunInTheOrderOfTheirConnections() {
        ScriptC_steps first = new ScriptC_steps(rs), second = new ScriptC_steps(rs), last = new ScriptC_steps(rs);
        first.set_offset(1);
        ScriptGroup group = new ScriptGroup.Builder(rs)
                .addKernel(last.getKernelID_addTable())
                .addKernel(second.getKernelID_twice())
                .addKernel(first.getKernelID_add())
                .addConnection(three(), second.getKernelID_twice(), last.getKernelID_addTable())
                .addConnection(three(), first.getKernelID_add(), second.getKernelID_twice())
                .addConnection(three(), first.getKernelID_add(), last.getFieldID_table())
                .create();
        Allocation out = ints(0, 0, 0);
        group.setInput(first.getKernelID_add(), ints(1, 2, 3));
        refused(RSInvalidStateException.class, group::execute);
        refused(RSIllegalArgumentException.class, () -> group.setInput(second.getKernelID_twice(), out));
        group.setOutput(last.getKernelID_addTable(), out);
        group.execute();
        holds(out, 6, 9, 12);
    }

    static void aGroupIsOneGraphWithoutLoops() {
        Script.KernelID a = new ScriptC_steps(rs).getKernelID_add(), b = new ScriptC_steps(rs).getKernelID_add();
        ScriptGroup.Builder builder = new ScriptGroup.Builder(rs);
        refused(RSInvalidStateException.class, builder::create);
        builder.addKernel(a);
        refused(RSInvalidStateException.class, () -> builder.addConnection(three(), a, b));
        builder.addKernel(b);
        refused(RSInvalidStateException.class, builder::create);
        builder.addConnection(three(), a, b);
        refused(RSInvalidStateException.class, () -> builder.addConnection(three(), b, a));
        refused(RSInvalidStateException.class, () -> builder.addKernel(a));
        builder.create();
    }

    static void closuresPassOnInputsOutputsAndVariables() {
        ScriptC_steps script = new ScriptC_steps(rs);
        ScriptGroup.Builder2 builder = new ScriptGroup.Builder2(rs);
        ScriptGroup.Input cells = builder.addInput(), amount = builder.addInput();
        builder.addInvoke(script.getInvokeID_setOffset(), amount, 1f);
        ScriptGroup.Closure added = builder.addKernel(script.getKernelID_add(), three(), cells);
        ScriptGroup.Closure tabled = builder.addKernel(script.getKernelID_addTable(), three(), added.getReturn(),
                new ScriptGroup.Binding(script.getFieldID_table(), cells));
        ScriptGroup.Closure summed = builder.addKernel(script.getKernelID_sum(), three(), tabled.getReturn(),
                added.getReturn(), new ScriptGroup.Binding(script.getFieldID_gain(), 2f));
        ScriptGroup group = builder.create("all", summed.getReturn(), tabled.getGlobal(script.getFieldID_table()));
        Allocation given = ints(1, 2, 3);
        Object[] outputs = group.execute(given, 9);
        holds((Allocation) outputs[0], 23, 26, 29);
        same(outputs[1], given);
        same(script.getVarF(2), 2f);
        holds((Allocation) group.execute(ints(0, 0, 1), 0)[0], 2, 2, 5);
        same(group.execute(given), null);
        refused(RSIllegalArgumentException.class, () -> builder.create("two words"));
    }

    // Memory

    /** 100,000 scripts and 6.4 GB of allocations, of which none is destroyed. */
    static void overloadsThatAreAlikeInJavaGetTheirTypesNames() {
        ScriptC_steps script = new ScriptC_steps(rs);
        script.invoke_take((short) 3);
        same(script.getVarI(0), 3);
        script.invoke_take_short((short) 3);
        same(script.getVarI(0), -3);
    }

    static void aScriptReceivesAndSendsPictures() {
        Type pixel = Type.createXY(rs, Element.RGBA_8888(rs), 1, 1);
        Allocation camera = Allocation.createTyped(rs, pixel, Allocation.USAGE_SCRIPT | Allocation.USAGE_IO_INPUT);
        Allocation screen = Allocation.createTyped(rs, pixel, Allocation.USAGE_SCRIPT | Allocation.USAGE_IO_OUTPUT);
        Bitmap shown = Bitmap.createBitmap(1, 1, Bitmap.Config.ARGB_8888);
        screen.setSurface(new Surface(shown));
        ByteBuffer frame = ByteBuffer.allocateDirect(4).putInt(0, 0x010203ff);
        camera.getSurface().post(new Image(1, 1, new Image.Plane(frame, 4, 4)));
        new ScriptC_steps(rs).invoke_relay(camera, screen);
        same(shown.getPixel(0, 0), 0xff010203);
    }

    static void aForgottenContextGoesOnceItsMessagesAreDelivered() throws Exception {
        Inbox inbox = new Inbox();
        Semaphore collected = new Semaphore(0);
        rs.setMessageHandler(new RenderScript.RSMessageHandler() {
            @Override
            public void run() {
                collected.acquireUninterruptibly();
            }
        });
        rs.sendMessage(0, null); // which holds up all later messages
        RenderScript context = RenderScript.createMultiContext(null, RenderScript.ContextType.NORMAL, 0, 21);
        context.setMessageHandler(inbox);
        new ScriptC_steps(context).invoke_announce(4, 1);
        context.sendMessage(5, new int[] {6});
        WeakReference<RenderScript> forgotten = new WeakReference<>(context);
        context = null;
        System.gc();
        collected.release();
        inbox.expect(4, 4, 0);
        inbox.expect(5, 4, 6);
        for (int round = 0; round < 600 && forgotten.get() != null; round++) {
            Thread.sleep(10);
            System.gc();
        }
        same(forgotten.get(), null);
    }

    static void memoryComesBackWithoutDestroy() throws Exception {
        Allocation kept = ints(41);
        for (int round = 0; round < 100000; round++) {
            Allocation cells = Allocation.createSized(rs, Element.I32(rs), 16384);
            ScriptC_steps script = new ScriptC_steps(rs);
            script.set_table(cells);
            script.forEach_place(cells);
        }
        holds(kept, 41);
        for (String line : Files.readAllLines(Paths.get("/proc/self/status"))) {
            if (line.startsWith("VmHWM")) System.out.println("peak " + line.replaceAll("\\D", ""));
        }
    }
}
