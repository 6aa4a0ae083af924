package androidx.renderscript;

import android.util.Log;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * Carries messages to each context's handler, one at a time and in order.
 *
 * <p>The runtime queues what scripts send, and a thread of ours delivers it. So a handler never runs inside a launch,
 * and may call any method of the API.
 */
final class Messages {
    // What Native.takeMessage() gives.
    private static final int TAG = 0, ID = 1, LENGTH = 2, WORDS = 3;
    /** Handlers have always been able to read this many words, however few were sent. */
    private static final int LEAST_WORDS = 16;
    /** The tag of a message that only marks a place in the queue. */
    private static final int MARK = 0;
    /** The tag of a message that only ends a wait. No context has it. */
    private static final int NOBODY = -1;
    private static final int POLL_MILLISECONDS = 20;

    private static final AtomicInteger LAST_TAG = new AtomicInteger();
    private static final WeakTable<RenderScript> CONTEXTS = new WeakTable<>();
    /** One context for each mark that is on its way. */
    private static final Queue<RenderScript> HELD = new ConcurrentLinkedQueue<>();

    private static volatile boolean exiting;

    static {
        Threads.startDaemon("RenderScript messages", new Runnable() {
            @Override
            public void run() {
                while (true) {
                    int[] message = next();
                    if (message[TAG] == MARK) {
                        HELD.remove();
                    } else {
                        int[] words = Arrays.copyOfRange(message, WORDS, message.length);
                        deliver(message[TAG], message[ID], message[LENGTH], words);
                    }
                }
            }
        });
        Threads.atExit("RenderScript exit", new Runnable() {
            @Override
            public void run() {
                exiting = true;
                Native.sendMessage(NOBODY, 0, new int[0]);
            }
        });
    }

    private Messages() {}

    /** Returns the tag that the context's scripts put on their messages. */
    static int open(RenderScript context) {
        int tag = LAST_TAG.incrementAndGet();
        CONTEXTS.put(tag, context);
        return tag;
    }

    /** Messages that are still on their way to the context are dropped. */
    static void close(int tag) {
        CONTEXTS.remove(tag);
    }

    /** Keeps a context alive until all that has been sent so far is delivered, even if the app forgets it. */
    static void holdUntilDelivered(RenderScript context) {
        HELD.add(context);
        Native.sendMessage(MARK, 0, new int[0]);
    }

    /**
     * A JVM that exits waits 0.3 s for a thread that is in native code. So from then on this one waits in Java, where
     * it still serves the app's own shutdown hooks.
     */
    private static int[] next() {
        while (exiting && !Native.hasMessage()) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(POLL_MILLISECONDS));
        }
        return Native.takeMessage();
    }

    private static void deliver(int tag, int id, int length, int[] words) {
        RenderScript context = CONTEXTS.get(tag);
        if (context == null) {
            return;
        }
        RenderScript.RSMessageHandler handler = context.getMessageHandler();
        if (handler == null) {
            Log.w(RenderScript.LOG_TAG, "Message " + id + " is dropped, as the context has no message handler.");
            return;
        }
        handler.mID = id;
        handler.mLength = length;
        handler.mData = Arrays.copyOf(words, Math.max(words.length, LEAST_WORDS));
        try {
            handler.run();
        } catch (RuntimeException | Error failure) {
            // It is reported as if it had ended the thread, but later messages must not be lost with it.
            Thread thread = Thread.currentThread();
            thread.getUncaughtExceptionHandler().uncaughtException(thread, failure);
        }
    }
}
