package androidx.renderscript;

/** A block of an allocation's cells, at one face and at the first level of detail. */
final class Box {
    private static final int RUN = Integer.MIN_VALUE; // as a height: unlike 0, no caller can mean it

    final int x;
    final int y;
    final int z;
    final int width;
    final int height;
    final int depth;
    private final int face;

    Box(int x, int y, int z, int width, int height, int depth) {
        this(x, y, z, width, height, depth, 0);
    }

    private Box(int x, int y, int z, int width, int height, int depth, int face) {
        this.x = x;
        this.y = y;
        this.z = z;
        this.width = width;
        this.height = height;
        this.depth = depth;
        this.face = face;
    }

    static Box rectangle(int x, int y, int width, int height) {
        return new Box(x, y, 0, width, height, 1);
    }

    /** Cells that follow one another from row to row, which the runtime takes as a box of height 0. */
    static Box run(int x, int y, int z, int count) {
        return new Box(x, y, z, count, RUN, 1);
    }

    /** The same size, at another place. */
    Box at(int newX, int newY, int newZ) {
        return new Box(newX, newY, newZ, width, height, depth);
    }

    Box onFace(int newFace) {
        return new Box(x, y, z, width, height, depth, newFace);
    }

    long cellCount() {
        return height == RUN ? width : (long) width * height * depth;
    }

    void requireInside(Box whole) {
        if (!(fits(x, width, whole.width) && fits(y, height, whole.height) && fits(z, depth, whole.depth))) {
            throw new RSIllegalArgumentException("The range of " + this + " lies outside the " + whole + ".");
        }
    }

    private static boolean fits(int start, int length, int limit) {
        return start >= 0 && length >= 0 && length <= limit - start;
    }

    int[] forNative() {
        return new int[] {x, y, z, 0, face, width, height == RUN ? 0 : height, depth};
    }

    @Override
    public String toString() {
        return width + " by " + height + " by " + depth + " cells from (" + x + ", " + y + ", " + z + ")";
    }
}
