package android.os;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** A desktop stand-in: the tasks that wait for a HandlerThread. */
public final class Looper {
    final BlockingQueue<Runnable> tasks = new LinkedBlockingQueue<>();

    Looper() {}
}
