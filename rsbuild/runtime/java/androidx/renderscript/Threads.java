package androidx.renderscript;

/** Makes the library's own threads. None of them keeps a JVM from exiting. */
final class Threads {
    private Threads() {}

    static void startDaemon(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    /** Android ends a process without running this. */
    static void atExit(String name, Runnable work) {
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(work, name));
        } catch (IllegalStateException alreadyExiting) {
            work.run();
        }
    }
}
