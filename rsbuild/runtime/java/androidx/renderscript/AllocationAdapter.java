package androidx.renderscript;

/** A movable window onto another allocation's cells: a part of it, one face, or one level of detail. */
public class AllocationAdapter extends Allocation {
    private final Allocation base;
    private final Type baseType; // a resize gives the base another, and other memory
    private int x;
    private int y;
    private int z;
    private int level;
    private int face;

    private AllocationAdapter(int id, RenderScript rs, Allocation base, Type window) {
        super(id, rs, window, base.getUsage(), null);
        this.base = base;
        baseType = base.getType();
    }

    /** A window onto one row. */
    public static AllocationAdapter create1D(RenderScript rs, Allocation base) {
        return createTyped(rs, base, Type.createX(rs, base.getElement(), base.getType().getX()));
    }

    /** A window onto one slice, face or level. */
    public static AllocationAdapter create2D(RenderScript rs, Allocation base) {
        Type whole = base.getType();
        return createTyped(rs, base, Type.createXY(rs, base.getElement(), whole.getX(), whole.getY()));
    }

    public static AllocationAdapter createTyped(RenderScript rs, Allocation base, Type window) {
        rs.validate();
        Type whole = base.getType();
        if (base instanceof AllocationAdapter) throw new RSInvalidStateException("An adapter cannot adapt another.");
        if (!whole.getElement().equals(window.getElement())) {
            throw new RSInvalidStateException("The window has " + window + ", but the allocation has " + whole + ".");
        }
        if (window.hasFaces() || window.hasMipmaps()) {
            throw new RSInvalidStateException("A window shows one face and one level, so its type has neither.");
        }
        if (window.getX() > whole.getX() || window.getY() > whole.getY() || window.getZ() > whole.getZ()) {
            throw new RSInvalidStateException("A window of " + window + " does not fit " + whole + ".");
        }
        return new AllocationAdapter(Native.newAdapter(base.id(), window.id()), rs, base, window);
    }

    /** Whether rows of the base lie between its slices, which a script cannot step over. */
    boolean skipsRows() {
        return getType().getZ() > 1 && getType().getY() < baseType.getY();
    }

    @Override
    int id() {
        if (base.sharedBitmap != null) Pixels.requireUsable(base.sharedBitmap);
        if (base.getType() != baseType) {
            throw new RSInvalidStateException("The allocation has been resized. Make a new adapter for it.");
        }
        return super.id();
    }

    public synchronized void setX(int value) {
        move(value, y, z, level, face);
    }

    public synchronized void setY(int value) {
        if (base.getType().getY() == 0) throw new RSInvalidStateException("The allocation has no Y.");
        move(x, value, z, level, face);
    }

    public synchronized void setZ(int value) {
        if (base.getType().getZ() == 0) throw new RSInvalidStateException("The allocation has no Z.");
        move(x, y, value, level, face);
    }

    /** The window shrinks to fit a level that is smaller than it. */
    public synchronized void setLOD(int value) {
        Type whole = base.getType();
        if (!whole.hasMipmaps()) throw new RSInvalidStateException("The allocation has no mipmaps.");
        if (value < 0 || value >= whole.levelCount()) {
            throw new RSIllegalArgumentException("There is no level " + value + " in " + whole + ".");
        }
        move(x, y, z, value, face);
    }

    public synchronized void setFace(Type.CubemapFace value) {
        if (!base.getType().hasFaces()) throw new RSInvalidStateException("The allocation has no faces.");
        if (value == null) throw new RSIllegalArgumentException("The face is null.");
        move(x, y, z, level, value.number);
    }

    private void move(int newX, int newY, int newZ, int newLevel, int newFace) {
        Type whole = base.getType();
        Type window = getType();
        int width = visible(newX, window.getX(), whole.getX(), newLevel);
        int height = visible(newY, window.getY(), whole.getY(), newLevel);
        int depth = visible(newZ, window.getZ(), whole.getZ(), newLevel);
        Native.moveAdapter(id(), newX, newY, newZ, newLevel, newFace);
        keepAlive();
        x = newX;
        y = newY;
        z = newZ;
        level = newLevel;
        face = newFace;
        reshape(window, new Box(0, 0, 0, width, height, depth));
    }

    /** How many cells the window shows along one dimension. */
    private static int visible(int start, int windowSize, int wholeSize, int level) {
        int available = Type.atLevel(wholeSize, level);
        int size = Math.min(Math.max(windowSize, 1), available);
        if (start < 0 || start > available - size) {
            throw new RSInvalidStateException(size + " cells from " + start + " do not fit in " + available + ".");
        }
        return size;
    }

    /** Always throws: an adapter has no storage of its own. */
    @Override
    public void resize(int count) {
        throw new RSInvalidStateException("An adapter cannot be resized.");
    }
}
