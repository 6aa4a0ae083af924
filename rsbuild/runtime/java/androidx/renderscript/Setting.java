package androidx.renderscript;

/** An allocation that an intrinsic has been given. As in a script's variable, its cells outlive its destroy(). */
final class Setting {
    private Allocation given;
    private Allocation spare; // a second reference to the same cells

    synchronized void set(Allocation allocation) {
        if (allocation == given && (allocation == null || !allocation.isDestroyed())) return;
        Allocation replaced = spare;
        spare = allocation == null ? null : another(allocation);
        given = allocation;
        if (replaced != null) replaced.destroy();
    }

    /** {@code absence} is the message if there is none. */
    synchronized Allocation get(String absence) {
        if (given == null) throw new RSInvalidStateException(absence);
        return given.isDestroyed() ? spare : given;
    }

    private static Allocation another(Allocation original) {
        int id = Native.keepStorage(original.id());
        return new Allocation(id, original.rs, original.getType(), original.getUsage(), original.sharedBitmap);
    }
}
