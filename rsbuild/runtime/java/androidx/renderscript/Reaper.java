package androidx.renderscript;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Frees the native parts of objects that were never destroyed.
 *
 * <p>The collector cannot see native memory: to it, an allocation of 8 MB is a few dozen bytes, so it may not run for a
 * long time. It is therefore asked to run whenever native memory, or the number of objects, has doubled.
 */
final class Reaper {
    private static final long LEAST_BYTES = 32L << 20; // below these, a collection is not worth its pause
    private static final int LEAST_OBJECTS = 8192;
    private static final int PATIENCE_MILLISECONDS = 200; // for the collector to pass on what it has found
    private static final int NO_CONTEXT = 0; // tags start at 1

    private static final ReferenceQueue<Object> DEAD = new ReferenceQueue<>();
    /** A reference is only ever queued if it is itself reachable. */
    private static final Set<Claim> CLAIMS = Collections.newSetFromMap(new ConcurrentHashMap<Claim, Boolean>());

    // The least that has been in use since the last collection.
    private static long fewestBytes;
    private static int fewestObjects;

    static {
        Threads.startDaemon("RenderScript reaper", new Runnable() {
            @Override
            public void run() {
                reapForever();
            }
        });
    }

    private Reaper() {}

    /** Java's one reference to a native object. */
    static final class Claim extends PhantomReference<Object> {
        private final int id;
        private final int context; // its tag, since a reference would keep it and its elements alive

        private Claim(Object owner, int id, int context) {
            super(owner, DEAD);
            this.id = id;
            this.context = context;
        }

        /** Any thread may call this, any number of times. */
        void release() {
            if (CLAIMS.remove(this)) {
                clear();
                Native.drop(id);
            }
        }
    }

    /** Drops {@code id} once {@code owner} is unreachable, whatever becomes of its context. */
    static void watch(Object owner, int id) {
        watch(owner, id, NO_CONTEXT);
    }

    /** Drops {@code id} once {@code owner} is unreachable, or the context with that tag is destroyed. */
    static Claim watch(Object owner, int id, int context) {
        Claim claim = new Claim(owner, id, context);
        CLAIMS.add(claim);
        reap(); // here too, so that a thread which makes objects cannot outrun the one that frees them
        if (hasDoubled(Native.liveBytes(), CLAIMS.size())) {
            collect();
        }
        return claim;
    }

    static void releaseAllOf(RenderScript context) {
        for (Claim claim : CLAIMS) {
            if (claim.context == context.tag) {
                claim.release();
            }
        }
    }

    private static synchronized boolean hasDoubled(long bytes, int objects) {
        fewestBytes = Math.min(fewestBytes, bytes);
        fewestObjects = Math.min(fewestObjects, objects);
        if (bytes < Math.max(LEAST_BYTES, 2 * fewestBytes) && objects < Math.max(LEAST_OBJECTS, 2 * fewestObjects)) {
            return false;
        }
        fewestBytes = bytes;
        fewestObjects = objects;
        return true;
    }

    /** References are queued a little after a collection. One to a new piece of garbage shows when that has begun. */
    private static void collect() {
        ReferenceQueue<Object> signal = new ReferenceQueue<>();
        Reference<Object> canary = new PhantomReference<>(new Object(), signal);
        Runtime.getRuntime().gc(); // Android may put System.gc() off
        try {
            signal.remove(PATIENCE_MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        canary.clear();
        reap();
    }

    private static void reap() {
        for (Reference<?> dead = DEAD.poll(); dead != null; dead = DEAD.poll()) {
            ((Claim) dead).release();
        }
    }

    private static void reapForever() {
        while (true) {
            try {
                ((Claim) DEAD.remove()).release();
            } catch (InterruptedException e) {
                return; // each creation still reaps
            }
        }
    }
}
