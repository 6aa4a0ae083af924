package androidx.renderscript;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.Callable;

/** Drives librsbuild.so directly, with no help and no checks from the API's classes. */
public class NativeTest {
    // The slots of keeper.rs.
    static final int BIAS = 0, NARROW = 1, FIXED = 2, BOUND = 3, KEPT = 4, LINK = 5, OTHER = 6, FOUND = 7;
    static final int COUNT = 0, LOOK = 1, FOLLOW = 2, PASS = 3, SAY = 4, HOUR = 5, HIDE = 6, PEEK = 7;
    static final int ROOT = 0, ADD = 1, MARK = 2, RELAY = 3, BLUE = 4, SHARE = 5;
    static final int ALLOCATION_TYPE = 1002, SCRIPT_TYPE = 1004;
    static final int I32 = Native.newElement(6, 0, 1), U8 = Native.newElement(8, 0, 1);
    static final int WORD = Native.pointerSize(), HANDLE = WORD == 8 ? 32 : 4;

    static int allocation(int element, int x, int y, int z, boolean mipmaps, int yuv) {
        int type = Native.newType(element, x, y, z, mipmaps, false, yuv), made = Native.newAllocation(type, 0, 1);
        Native.drop(type);
        return made;
    }

    static int[] run(int count) { return new int[] {0, 0, 0, 0, 0, count, 0, 0}; }

    static int ints(int... numbers) {
        int made = allocation(I32, numbers.length, 0, 0, false, 0);
        Native.write(made, run(numbers.length), numbers, 4, false);
        return made;
    }

    static void holds(int allocation, int... expected) {
        int[] found = new int[expected.length];
        Native.read(allocation, run(found.length), found, 4, false);
        assert Arrays.equals(found, expected) : Arrays.toString(found);
    }

    static ByteBuffer bytes(int size) { return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN); }

    static int variable(int script, int slot) {
        ByteBuffer value = bytes(4);
        Native.getPacked(script, slot, value.array(), 4);
        return value.getInt();
    }

    static int after(int script, int invokable) {
        Native.invoke(script, invokable, null, 0);
        return variable(script, FOUND);
    }

    static int keeper() {
        int script = Native.newScript("keeper", null, 9, false);
        assert Arrays.equals(Native.takeMessage(), new int[] {9, 1, 0});
        return script;
    }

    static void refused(Class<?> type, Runnable call) {
        try {
            call.run();
        } catch (RSRuntimeException thrown) {
            assert thrown.getClass() == type : thrown;
            return;
        }
        throw new AssertionError("nothing was thrown");
    }

    static void illegal(Runnable call) { refused(RSIllegalArgumentException.class, call); }

    static void instancesHaveTheirOwnVariables() {
        int first = keeper(), second = keeper(), cells = ints(1, 2, 3);
        Native.setBits(second, BIAS, 100, 4);
        Native.setBits(second, NARROW, 0x12345678, 4);
        assert after(first, COUNT) == 1 && after(first, COUNT) == 2 && after(second, COUNT) == 1;
        assert variable(second, NARROW) == 0x5678 && variable(second, FIXED) == 3;
        Native.forEach(first, ROOT, cells, cells);
        Native.forEachWith(second, ADD, new int[] {cells, cells}, cells, null, 0, new int[] {1, 99, 0, 0, 0, 0});
        holds(cells, 6, 114, 116);
        int total = ints(0);
        Native.reduce(first, 0, new int[] {cells}, total, null);
        holds(total, 236);
        Native.invoke(first, SAY, bytes(4).putInt(0x04030201).array(), 4);
        assert Arrays.equals(Native.takeMessage(), new int[] {9, 7, 3, 0x030201});
        Native.setTimeZone(first, "EST5");
        assert after(first, HOUR) == 7;
        for (int id : new int[] {first, second, cells, total}) Native.drop(id);
    }

    static void scriptsLaunchEachOther() {
        int caller = keeper(), twin = keeper(), cells = ints(1, 2), grid = allocation(I32, 1, 500, 0, false, 0);
        int[] doublers = {Native.newScript("doubler", null, 0, false), Native.newScript("doubler", null, 0, false)};
        Native.setBits(doublers[1], 0, 10, 4);
        Native.setObject(caller, KEPT, cells);
        Native.setObject(caller, OTHER, doublers[0]);
        Native.drop(doublers[0]); // the variable keeps it
        Native.forEach(caller, RELAY, 0, grid);
        after(caller, PASS);
        holds(cells, 4, 8);
        Native.setObject(caller, OTHER, twin);
        after(caller, PASS);
        holds(cells, 9, 13);
        Native.setBits(twin, BIAS, 100, 4);
        Native.forEach(caller, RELAY, 0, grid);
        holds(cells, 109, 113);
        assert variable(caller, BIAS) == 5;
        Native.setObject(caller, OTHER, caller); // which must not keep it alive
        for (int id : new int[] {caller, twin, cells, grid, doublers[1]}) Native.drop(id);
    }

    static void objectsLiveWhileAnythingHoldsThem() {
        int handle = Native.newElement(ALLOCATION_TYPE, 0, 1), size = WORD + HANDLE;
        int link = Native.newStruct(
                new int[] {I32, handle}, new String[] {"weight", "cells"}, new int[] {1, 1}, new int[] {0, WORD}, size);
        int script = keeper(), links = allocation(link, 2, 0, 0, false, 0), seven = ints(7), hundred = ints(100);
        byte[] cell = bytes(size).putInt(0, 3).putInt(WORD, seven).array(), found = new byte[size];
        Native.write(links, run(1), cell, 1, false);
        Native.read(links, run(1), found, 1, false);
        assert Arrays.equals(cell, found);
        Native.copy(links, new int[] {1, 0, 0, 0, 0, 1, 1, 1}, links, run(1));
        Native.writeField(links, 0, 0, 0, 1, new byte[HANDLE], HANDLE);
        Native.setPacked(script, LINK, bytes(size).putInt(WORD, hundred).array(), size);
        Native.drop(seven);
        Native.drop(hundred);
        Native.invoke(script, FOLLOW, bytes(HANDLE + 4).putInt(0, links).putInt(HANDLE, 1).array(), HANDLE + 4);
        assert variable(script, FOUND) == 121;
        refused(RSInvalidStateException.class, () -> Native.write(links, run(1), cell, 1, false));
        illegal(() -> Native.write(links, run(1), bytes(size).putInt(WORD, script).array(), 1, false));
        illegal(() -> Native.view(links));
        for (int id : new int[] {script, links, link, handle}) Native.drop(id);
    }

    static void aRingOfScriptsLivesOnlyWhileItIsHeld() {
        int holder = keeper();
        long before = Native.liveBytes();
        int[] ring = {keeper(), keeper(), keeper()};
        for (int i = 0; i < ring.length; i++) Native.setObject(ring[i], OTHER, ring[(i + 1) % ring.length]);
        Native.setObject(holder, OTHER, ring[0]);
        long whole = Native.liveBytes();
        for (int id : ring) Native.drop(id);
        assert Native.liveBytes() == whole;
        Native.setObject(holder, OTHER, 0);
        assert Native.liveBytes() == before;
        Native.drop(holder);
    }

    /** Sets a static variable, which no table lists. */
    static void hide(int script, int slot, int object) {
        Native.setObject(script, slot, object);
        Native.invoke(script, HIDE, null, 0);
    }

    static int cellHolding(int objectType, int object) {
        int element = Native.newElement(objectType, 0, 1), cell = allocation(element, 1, 0, 0, false, 0);
        Native.drop(element);
        put(cell, object);
        return cell;
    }

    static void put(int cell, int object) {
        Native.write(cell, run(1), bytes(HANDLE).putInt(object).array(), 1, false);
    }

    /** Scripts and cells hold each other at random. Memory must be just that of what the remaining ids lead to. */
    static void ringsOfEveryKindAreFreed() {
        final int count = 8; // scripts have the even numbers, and cells the odd ones
        long before = Native.liveBytes();
        int script = keeper();
        long ofScript = Native.liveBytes() - before;
        int cell = cellHolding(SCRIPT_TYPE, 0);
        long ofCell = Native.liveBytes() - before - ofScript;
        for (int id : new int[] {script, cell}) Native.drop(id);
        Random random = new Random(2);
        for (int round = 0; round < 60; round++) {
            int[] ids = new int[count];
            int[][] held = new int[count][];
            for (int n = 0; n < count; n++) {
                int anyScript = 2 * random.nextInt(count / 2), anyCell = 2 * random.nextInt(count / 2) + 1;
                held[n] = n % 2 == 0 ? new int[] {anyScript, anyCell} : new int[] {random.nextInt(count)};
                ids[n] = n % 2 == 0 ? keeper() : cellHolding(held[n][0] % 2 == 0 ? SCRIPT_TYPE : ALLOCATION_TYPE, 0);
            }
            for (int n = 0; n < count; n += 2) {
                Native.setObject(ids[n], OTHER, ids[held[n][0]]);
                Native.setObject(ids[n], KEPT, ids[held[n][1]]);
                if (random.nextBoolean()) Native.invoke(ids[n], HIDE, null, 0);
                put(ids[n + 1], ids[held[n + 1][0]]);
            }
            for (int dropped = 0; dropped < count; dropped++) {
                Native.drop(ids[dropped]);
                boolean[] needed = new boolean[count];
                Arrays.fill(needed, dropped + 1, count, true);
                for (int step = 0; step < count * count; step++)
                    for (int next : held[step % count]) needed[next] |= needed[step % count];
                long expected = before;
                for (int n = 0; n < count; n++) expected += !needed[n] ? 0 : n % 2 == 0 ? ofScript : ofCell;
                assert Native.liveBytes() == expected : round;
            }
        }
    }

    static void anAdapterIsLostWhenItsAllocationIsResized() {
        int script = keeper(), row = ints(7, 8), one = Native.newType(I32, 1, 0, 0, false, false, 0);
        int window = Native.newAdapter(row, one);
        hide(script, KEPT, window);
        Native.setObject(script, KEPT, window);
        assert after(script, PEEK) == 7;
        Native.resize(row, one);
        assert after(script, PEEK) == 0;
        refused(RSInvalidStateException.class, () -> after(script, LOOK));
        refused(RSInvalidStateException.class, () -> holds(window, 0));
        for (int id : new int[] {script, row, one, window}) Native.drop(id);
    }

    static void anAdapterMaySkipRows() {
        int script = keeper(), whole = allocation(I32, 2, 2, 3, false, 0);
        int type = Native.newType(I32, 1, 1, 2, false, false, 0), window = Native.newAdapter(whole, type);
        Native.moveAdapter(window, 1, 1, 1, 0, 0);
        Native.write(window, run(2), new int[] {1, 2}, 4, false);
        Native.forEach(script, ROOT, window, window);
        holds(whole, 0, 0, 0, 0, 0, 0, 0, 6, 0, 0, 0, 7);
        Native.forEach(script, ROOT, whole, whole);
        holds(window, 11, 12);
        illegal(() -> Native.moveAdapter(window, 0, 0, 2, 0, 0));
        illegal(() -> Native.setObject(script, KEPT, window));
        for (int id : new int[] {script, whole, type, window}) Native.drop(id);
    }

    static void cellsMayMove() {
        int script = keeper(), row = ints(9, 9), longer = Native.newType(I32, 4, 0, 0, false, false, 0);
        ByteBuffer view = Native.view(row).order(ByteOrder.LITTLE_ENDIAN);
        Native.bind(script, BOUND, row);
        Native.resize(row, longer);
        holds(row, 9, 9, 0, 0);
        Native.forEach(script, MARK, row, 0);
        holds(row, 0, 1, 2, 3);
        assert view.getInt(4) == 9;

        int grid = allocation(I32, 6, 2, 0, false, 0), window = Native.newAdapter(grid, longer);
        Native.bind(script, BOUND, window);
        Native.moveAdapter(window, 3, 1, 0, 0, 0);
        Native.forEach(script, MARK, window, 0);
        holds(grid, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2);
        illegal(() -> Native.moveAdapter(window, 0, 2, 0, 0, 0));
        for (int id : new int[] {script, row, longer, grid, window}) Native.drop(id);
    }

    static void pictures() {
        int levels = allocation(U8, 4, 2, 0, true, 0);
        byte[] all = {0, 4, 10, 10, 8, 5, 10, 30, 0, 0, 0};
        Native.write(levels, run(all.length), all, 1, false);
        Native.generateMipmaps(levels);
        Native.read(levels, run(all.length), all, 1, false);
        assert Arrays.equals(Arrays.copyOfRange(all, 8, 11), new byte[] {4, 15, 9}) : Arrays.toString(all);
        int reals = Native.newElement(2, 0, 1), heights = allocation(reals, 2, 2, 0, true, 0);
        float[] means = {1, 2, -4, 10, 0};
        Native.write(heights, run(5), means, 4, false);
        Native.generateMipmaps(heights);
        Native.read(heights, run(5), means, 4, false);
        assert means[4] == 2.25f;

        int script = keeper(), frame = allocation(U8, 3, 3, 0, false, 0x23), out = allocation(U8, 3, 3, 0, false, 0);
        ByteBuffer luma = ByteBuffer.allocateDirect(11), chroma = ByteBuffer.allocateDirect(8);
        chroma.put(new byte[] {1, 0, 2, 0, 0, 3, 0, 4});
        Native.setPlanes(frame, luma, 4, chroma, chroma, 5, 2);
        illegal(() -> Native.setPlanes(frame, luma, 4, chroma, chroma, 6, 2));
        Native.setObject(script, KEPT, frame);
        Native.forEach(script, BLUE, 0, out);
        byte[] blue = new byte[9];
        Native.read(out, run(9), blue, 1, false);
        assert Arrays.equals(blue, new byte[] {1, 1, 2, 1, 1, 2, 3, 3, 4});
        Native.setObject(script, KEPT, out);
        illegal(() -> Native.forEach(script, BLUE, 0, out));
        for (int id : new int[] {levels, reals, heights, script, frame, out}) Native.drop(id);
    }

    /** Random boxes, many of them impossible, in an allocation of its own and in one over a buffer with padded rows. */
    static void copiesAgreeWithPlainLoops() {
        final int width = 5, height = 4, depth = 3, cells = width * height * depth;
        int type = Native.newType(I32, width, height, depth, false, false, 0);
        ByteBuffer padded = ByteBuffer.allocateDirect(328);
        int[] ids = {Native.newAllocation(type, 0, 1), Native.newAllocationOver(type, 1, padded, 28)};
        illegal(() -> Native.newAllocationOver(type, 1, ByteBuffer.allocateDirect(327), 28));
        int[][] model = new int[2][cells];
        Random random = new Random(1);
        for (int round = 0; round < 3000; round++) {
            int to = random.nextInt(2), from = random.nextInt(3);
            int w = random.nextInt(7), h = random.nextInt(4), d = 1 + random.nextInt(h == 0 ? 1 : 3);
            int[][] boxes = new int[2][], places = new int[2][w * Math.max(h, 1) * d];
            boolean[] fits = new boolean[2];
            for (int side = 0; side < 2; side++) {
                int x = random.nextInt(4), y = random.nextInt(4), z = random.nextInt(3);
                int first = (z * height + y) * width + x;
                boxes[side] = new int[] {x, y, z, 0, 0, w, h, d};
                fits[side] = h == 0 ? first + w <= cells : x + w <= width && y + h <= height && z + d <= depth;
                for (int n = 0; n < places[side].length; n++)
                    places[side][n] = first + (h == 0 ? n : (n / w / h * height + n / w % h) * width + n % w);
            }
            int[] values = random.ints(places[0].length).toArray();
            Runnable call = from == 2
                    ? () -> Native.write(ids[to], boxes[0], values, 4, false)
                    : () -> Native.copy(ids[to], boxes[0], ids[from], boxes[1]);
            if (!fits[0] || (from != 2 && !fits[1])) {
                illegal(call);
                continue;
            }
            call.run();
            for (int n = 0; n < values.length && from != 2; n++) values[n] = model[from][places[1][n]];
            for (int n = 0; n < values.length; n++) model[to][places[0][n]] = values[n];
            holds(ids[to], model[to]);
        }
        for (int id : new int[] {type, ids[0], ids[1]}) Native.drop(id);
    }

    static void misuseThrows() {
        int script = keeper(), cells = ints(1, 2), bytes = allocation(U8, 2, 0, 0, false, 0), dead = ints(1);
        Native.drop(dead);
        refused(RSInvalidStateException.class, () -> Native.drop(dead));
        refused(RSInvalidStateException.class, () -> Native.forEach(script, ROOT, dead, cells));
        refused(RSRuntimeException.class, () -> Native.newScript("keeper", "of another script", 0, false));
        refused(RSRuntimeException.class, () -> Native.newScript("absent", null, 0, false));
        illegal(() -> Native.forEach(cells, ROOT, cells, cells));
        illegal(() -> Native.forEach(script, 99, cells, cells));
        illegal(() -> Native.forEach(script, ROOT, bytes, cells));
        illegal(() -> Native.forEach(script, ROOT, 0, cells));
        illegal(() -> Native.forEach(script, ADD, cells, cells));
        illegal(() -> Native.setBits(script, KEPT, 1234, 8));
        illegal(() -> Native.setBits(script, BOUND, 1234, 8));
        illegal(() -> Native.setBits(script, FIXED, 1, 4));
        illegal(() -> Native.setObject(script, BIAS, cells));
        illegal(() -> Native.setObject(script, KEPT, script));
        illegal(() -> Native.bind(script, BIAS, cells));
        illegal(() -> Native.invoke(script, LOOK, null, 0)); // `kept` is unset
        illegal(() -> Native.forEach(script, MARK, cells, 0)); // and so is `bound`
        illegal(() -> Native.invoke(script, FOLLOW, null, 0));
        illegal(() -> Native.invoke(script, SAY, new byte[2], 4));
        illegal(() -> Native.reduce(script, 0, new int[] {cells}, bytes, null));
        illegal(() -> Native.write(cells, run(2), new int[1], 4, false));
        illegal(() -> Native.read(cells, run(-1), new int[1], 4, false));
        illegal(() -> Native.read(cells, new int[] {-1, 0, 0, 0, 0, 1, 1, 1}, new int[1], 4, false));
        int huge = Native.newType(I32, 1 << 30, 1 << 30, 0, false, false, 0);
        illegal(() -> Native.newAllocation(huge, 0, 1));
        for (int id : new int[] {script, cells, bytes, huge}) Native.drop(id);
    }

    /** All threads of the pool count references to one script, and set static variables. */
    static void aKernelsThreadsShareHandles() {
        int script = keeper(), grid = allocation(I32, 2000, 64, 0, false, 0);
        int doubler = Native.newScript("doubler", null, 0, false);
        Native.setObject(script, OTHER, doubler);
        Native.drop(doubler);
        for (int round = 0; round < 3; round++) Native.forEach(script, SHARE, 0, grid);
        holds(grid, 1, 1);
        for (int id : new int[] {script, grid}) Native.drop(id);
    }

    static void threadsTakeTurns() throws Exception {
        Callable<Void> work = () -> {
            for (int round = 0; round < 200; round++) {
                int script = Native.newScript("doubler", null, 0, false), cells = ints(round, 1);
                Native.setBits(script, 0, round, 4);
                Native.forEach(script, ROOT, cells, cells);
                holds(cells, round * round, round);
                Native.drop(script);
                Native.drop(cells);
            }
            return null;
        };
        java.util.concurrent.ExecutorService threads = java.util.concurrent.Executors.newCachedThreadPool();
        for (java.util.concurrent.Future<Void> done : threads.invokeAll(Arrays.asList(work, work, work))) done.get();
        threads.shutdown();
    }

    public static void main(String[] arguments) throws Exception {
        System.loadLibrary("rsbuild.keeper");
        System.loadLibrary("rsbuild.doubler");
        long before = Native.liveBytes();
        instancesHaveTheirOwnVariables();
        scriptsLaunchEachOther();
        objectsLiveWhileAnythingHoldsThem();
        aRingOfScriptsLivesOnlyWhileItIsHeld();
        ringsOfEveryKindAreFreed();
        cellsMayMove();
        anAdapterIsLostWhenItsAllocationIsResized();
        anAdapterMaySkipRows();
        pictures();
        copiesAgreeWithPlainLoops();
        misuseThrows();
        aKernelsThreadsShareHandles();
        threadsTakeTurns();
        System.out.println("bytes left: " + (Native.liveBytes() - before));
    }
}
