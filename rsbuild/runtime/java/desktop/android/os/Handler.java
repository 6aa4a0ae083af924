package android.os;

/** A desktop stand-in. */
public class Handler {
    private final Looper looper;

    public Handler(Looper looper) {
        this.looper = looper;
    }

    public final boolean post(Runnable task) {
        return looper.tasks.add(task);
    }
}
