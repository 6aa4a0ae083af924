package androidx.renderscript;

/** What the runtime calls, by name, for an allocation that exchanges pictures with a Surface. */
final class Surfaces {
    /** Those that have had a Surface. */
    static final WeakTable<Allocation> ALLOCATIONS = new WeakTable<>();

    private Surfaces() {}

    /** The runtime is locked meanwhile, so this waits for no lock that another caller of the runtime may hold. */
    static void handOverFrame(int id) {
        Allocation allocation = ALLOCATIONS.get(id);
        FrameQueue frames = allocation == null ? null : allocation.input;
        if (frames != null) frames.handOver();
    }

    /** Shows what the allocation held when a script sent it. */
    static void sendSnapshot(int id, int snapshot) {
        Allocation allocation = ALLOCATIONS.get(id);
        if (allocation != null) allocation.send(snapshot);
    }
}
