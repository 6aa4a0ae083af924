import androidx.renderscript.*;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Random;

/** Allocations, arrays and adapters. */
public class Copies extends Cases {
    static Allocation ints(int x, int y, int z) {
        Allocation allocation = Allocation.createTyped(rs, Type.createXYZ(rs, Element.I32(rs), x, y, z));
        allocation.copyFrom(ramp(x * y * z));
        return allocation;
    }

    static int[] read(Allocation allocation, int count) {
        int[] cells = new int[count];
        allocation.copyTo(cells);
        return cells;
    }

    public static void randomBlocksAgreeWithAPlainArray() {
        Random random = new Random(2);
        Allocation allocation = ints(5, 4, 3);
        int[] model = ramp(60);
        for (int round = 0; round < 300; round++) {
            int x = random.nextInt(5), y = random.nextInt(4), z = random.nextInt(3);
            int w = random.nextInt(6 - x), h = random.nextInt(5 - y), d = random.nextInt(4 - z);
            int[] block = random.ints(w * h * d).toArray(), back = new int[block.length];
            for (int i = 0; i < block.length; i++) model[(z + i / w / h) * 20 + (y + i / w % h) * 5 + x + i % w] = block[i];
            if (round % 2 == 0 || block.length == 0) {
                allocation.copy3DRangeFrom(x, y, z, w, h, d, block);
            } else {
                Allocation source = ints(w + 1, h, d);
                source.copy3DRangeFrom(1, 0, 0, w, h, d, block);
                allocation.copy3DRangeFrom(x, y, z, w, h, d, source, 1, 0, 0);
            }
            allocation.copy3DRangeTo(x, y, z, w, h, d, back);
            same(block, back);
            same(model, read(allocation, 60));
        }
    }

    public static void aRunGoesOnFromRowToRow() {
        int[] run = new int[9];
        ints(3, 2, 2).copy1DRangeTo(2, 9, run);
        same(Arrays.copyOfRange(ramp(12), 2, 11), run);
    }

    public static void vectorsOfThree() {
        Allocation allocation = Allocation.createSized(rs, Element.I32_3(rs), 2);
        allocation.setAutoPadding(true);
        allocation.copyFrom(ramp(6));
        same(ramp(6), read(allocation, 6));
        allocation.setAutoPadding(false);
        same(new int[] {4, 5, 6}, Arrays.copyOfRange(read(allocation, 8), 4, 7));
        refused(RSIllegalArgumentException.class, () -> allocation.copyFrom(ramp(6)));
    }

    public static void onlyUncheckedCopiesTakeAnotherType() {
        Allocation allocation = Allocation.createSized(rs, Element.U32(rs), 1);
        refused(RSIllegalArgumentException.class, () -> allocation.copyFrom(new float[] {1}));
        refused(RSIllegalArgumentException.class, () -> allocation.copyFromUnchecked("text"));
        allocation.copyFromUnchecked(new float[] {1});
        same(new int[] {0x3f800000}, read(allocation, 1));
    }

    public static void rangesOutsideAreRefused() {
        Allocation allocation = ints(4, 4, 1);
        int most = Integer.MAX_VALUE, least = Integer.MIN_VALUE;
        for (int[] r : new int[][] {{-1, 0, 1, 1}, {3, 0, 2, 1}, {0, 4, 1, 1}, {1, 1, most, 1}, {0, 0, 1, least}}) {
            refused(RSIllegalArgumentException.class, () -> allocation.copy2DRangeFrom(r[0], r[1], r[2], r[3], new int[16]));
            refused(RSIllegalArgumentException.class, () -> allocation.copy2DRangeFrom(0, 0, r[2], r[3], allocation, r[0], r[1]));
        }
        refused(RSIllegalArgumentException.class, () -> allocation.copy1DRangeTo(1, most, new int[16]));
        refused(RSIllegalArgumentException.class, () -> allocation.copyTo(new int[15]));
        refused(RSIllegalArgumentException.class, () -> allocation.copyFrom(ints(2, 8, 1)));
        same(ramp(16), read(allocation, 16));
        allocation.destroy();
        refused(RSInvalidStateException.class, () -> read(allocation, 16));
    }

    public static void fieldsAreNumberedWithTheirPadding() {
        Allocation allocation = Allocation.createSized(rs, Values.struct("#rs_padding_1"), 2);
        FieldPacker counts = new FieldPacker(12);
        counts.addI32(new Int3(7, 8, 9));
        allocation.setFromFieldPacker(1, 2, counts);
        int[] cell = new int[8];
        allocation.copy1DRangeToUnchecked(1, 1, cell);
        same(new int[] {0, 0, 0, 0, 0, 7, 8, 9}, cell);
        refused(RSIllegalArgumentException.class, () -> allocation.setFromFieldPacker(1, 0, counts));
        refused(RSIllegalArgumentException.class, () -> allocation.setFromFieldPacker(0, counts));
    }

    public static void resizingKeepsTheCells() {
        Allocation allocation = Allocation.createSized(rs, Element.I32(rs), 2);
        allocation.copyFrom(ramp(2));
        allocation.resize(3);
        same(new int[] {1, 2, 0}, read(allocation, allocation.getType().getX()));
    }

    public static void aByteBufferOutlivesItsAllocation() {
        Allocation allocation = ints(3, 2, 1);
        ByteBuffer cells = allocation.getByteBuffer().order(ByteOrder.nativeOrder());
        cells.putInt((int) allocation.getStride(), 40);
        same(new int[] {1, 2, 3, 40, 5, 6}, read(allocation, 6));
        allocation.destroy();
        for (int i = 0; i < 20; i++) ints(3, 2, 1).copyFrom(new int[6]);
        same(2, cells.getInt(4));
    }

    public static void aByteBufferOutlivesAResize() {
        Allocation allocation = Allocation.createSized(rs, Element.I32(rs), 1 << 20);
        allocation.copy1DRangeFrom(0, 1, ramp(1));
        ByteBuffer before = allocation.getByteBuffer().order(ByteOrder.nativeOrder());
        allocation.resize(1);
        same(1, before.getInt(0));
    }

    public static void aRunBetweenAllocationsSpansRows() {
        Allocation picture = ints(4, 3, 2), line = Allocation.createSized(rs, Element.I32(rs), 6);
        line.copy1DRangeFrom(0, 6, picture, 9);
        same(new int[] {10, 11, 12, 13, 14, 15}, read(line, 6));
        refused(RSIllegalArgumentException.class, () -> line.copy1DRangeFrom(0, 6, picture, 19));
    }

    public static void anAdapterIsAWindow() {
        Allocation base = ints(4, 3, 2);
        AllocationAdapter window = AllocationAdapter.createTyped(rs, base, Type.createXY(rs, Element.I32(rs), 2, 2));
        window.setX(2);
        window.setY(1);
        window.setZ(1);
        same(new int[] {19, 20, 23, 24}, read(window, 4));
        window.copyFrom(new int[4]);
        same(0, read(base, 24)[23]);
        refused(RSInvalidStateException.class, () -> window.setX(3));
        refused(RSInvalidStateException.class, () -> window.setLOD(1));
    }

    public static void aResizeEndsAnAdapter() {
        Allocation base = Allocation.createSized(rs, Element.I32(rs), 4);
        AllocationAdapter stale = AllocationAdapter.create1D(rs, base);
        base.resize(8);
        refused(RSInvalidStateException.class, () -> stale.copyFrom(ramp(4)));
        stale.destroy();
        AllocationAdapter.create1D(rs, base).copyFrom(ramp(8));
        same(ramp(8), read(base, 8));
    }

    public static void mipmapsAreAverages() {
        Type type = new Type.Builder(rs, Element.U8(rs)).setX(4).setY(2).setMipmaps(true).create();
        Allocation base = Allocation.createTyped(rs, type);
        base.copyFrom(bytes(0, 4, 100, 100, 8, 12, 200, 200));
        base.generateMipmaps();
        AllocationAdapter level = AllocationAdapter.create2D(rs, base);
        level.setLOD(1);
        byte[] cells = new byte[2];
        level.copyTo(cells);
        same(bytes(6, 150), cells);
    }
}
