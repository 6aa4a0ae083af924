package android.os;

/** A desktop stand-in, which runs tasks until it is interrupted. */
public class HandlerThread extends Thread {
    private final Looper looper = new Looper();

    public HandlerThread(String name) {
        super(name);
    }

    public Looper getLooper() {
        return looper;
    }

    @Override
    public void run() {
        try {
            while (true) looper.tasks.take().run();
        } catch (InterruptedException stop) {
            interrupt();
        }
    }
}
