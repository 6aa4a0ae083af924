package androidx.renderscript;

/** Makes the library's own threads. They are daemons, so they never keep a JVM from exiting. */
final class Threads {
    private Threads() {}

    static void startDaemon(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }
}
