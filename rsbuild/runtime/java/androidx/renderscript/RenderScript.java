package androidx.renderscript;

import android.content.Context;
import android.util.Log;
import java.io.File;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A context, to which allocations and scripts belong. Most apps need only the one that {@link #create} gives.
 *
 * <p>Every call does its work before it returns, and any thread may make one. All contexts share one runtime and one
 * pool of threads, so their launches take turns.
 */
public class RenderScript {
    public static final int CREATE_FLAG_NONE = 0;
    public static final int CREATE_FLAG_LOW_LATENCY = 2;
    public static final int CREATE_FLAG_LOW_POWER = 4;

    static final String LOG_TAG = "RenderScript";
    private static final int ALL_FLAGS = CREATE_FLAG_LOW_LATENCY | CREATE_FLAG_LOW_POWER;
    private static final int ERROR_BAD_SCRIPT = 2; // the number that error handlers know

    /** The contexts that {@link #create} shares, by their type and flags. */
    private static final Map<List<Object>, RenderScript> SHARED = new HashMap<>();
    /** 0 until the runtime is loaded. Classes that llvm-rs-cc generated look this field up by its name. */
    static int sPointerSize;

    /** Elements, samplers and the like, of which a context needs only one. Synchronise on the map. */
    final Map<String, BaseObj> interned = new HashMap<>();
    /** Marks the messages of this context's scripts. */
    final int tag;
    final boolean isDebug;
    private final Context applicationContext;
    private volatile boolean shared;
    private volatile boolean destroyed;
    private volatile RSMessageHandler messageHandler;
    private volatile RSErrorHandler errorHandler;

    /** In a DEBUG context, scripts check each access to an allocation. PROFILE is as NORMAL. */
    public enum ContextType { NORMAL, DEBUG, PROFILE }

    /** Launches run at the priority of the runtime's threads, whichever is asked for. */
    public enum Priority { LOW, NORMAL }

    /** Receives what scripts send with rsSendToClient. Its run() is called on a thread of the library's own. */
    public static class RSMessageHandler implements Runnable {
        protected int[] mData;
        protected int mID;
        /** In bytes. */
        protected int mLength;

        public RSMessageHandler() {}

        @Override
        public void run() {}
    }

    /** Receives a script's misuse of the runtime, in place of an exception. The call that failed calls its run(). */
    public static class RSErrorHandler implements Runnable {
        protected String mErrorMessage;
        protected int mErrorNum;

        public RSErrorHandler() {}

        @Override
        public void run() {}
    }

    private RenderScript(Context context, ContextType type) {
        isDebug = type == ContextType.DEBUG;
        applicationContext = context == null ? null : context.getApplicationContext();
        tag = Messages.open(this);
    }

    // Making contexts

    /** The context of the process. On a desktop JVM {@code context} may be null. */
    public static RenderScript create(Context context) {
        return create(context, ContextType.NORMAL);
    }

    public static RenderScript create(Context context, ContextType type) {
        return create(context, type, CREATE_FLAG_NONE);
    }

    /** The process has one context for each type and set of flags. Only {@link #releaseAllContexts} ends it. */
    public static RenderScript create(Context context, ContextType type, int flags) {
        checkArguments(context, flags);
        List<Object> key = Arrays.<Object>asList(type, flags);
        synchronized (SHARED) {
            RenderScript found = SHARED.get(key);
            if (found == null) {
                found = createMultiContext(context, type, flags, 0);
                found.shared = true;
                SHARED.put(key, found);
            }
            return found;
        }
    }

    /** Each script was compiled for its own API level, so {@code sdkVersion} changes nothing, here or below. */
    public static RenderScript create(Context context, int sdkVersion) {
        return create(context);
    }

    public static RenderScript create(Context context, int sdkVersion, ContextType type) {
        return create(context, type);
    }

    public static RenderScript create(Context context, int sdkVersion, ContextType type, int flags) {
        return create(context, type, flags);
    }

    /** A new context, with handlers and objects of its own, which {@link #destroy} or the collector ends. */
    public static RenderScript createMultiContext(Context context, ContextType type, int flags, int sdkVersion) {
        checkArguments(context, flags);
        loadRuntime();
        return new RenderScript(context, type);
    }

    private static void checkArguments(Context context, int flags) {
        if (context == null && System.getProperty("java.vendor", "").contains("Android")) {
            throw new NullPointerException("On Android, a RenderScript context needs a Context.");
        }
        if ((flags & ~ALL_FLAGS) != 0) {
            throw new RSIllegalArgumentException("There are no such flags as " + flags + ".");
        }
    }

    private static synchronized void loadRuntime() {
        if (sPointerSize != 0) {
            return;
        }
        loadLibrary("rsbuild");
        sPointerSize = Native.pointerSize();
    }

    static void loadLibrary(String name) {
        try {
            System.loadLibrary(name);
        } catch (UnsatisfiedLinkError cause) {
            String advice = "Package all the libraries that rsbuild wrote for this ABI.";
            RSRuntimeException failure = new RSRuntimeException("Cannot load lib" + name + ".so. " + advice);
            failure.initCause(cause);
            throw failure;
        }
    }

    /** In bytes. */
    public static int getPointerSize() {
        loadRuntime();
        return sPointerSize;
    }

    public static long getMinorVersion() {
        return 1;
    }

    /** Does nothing: there is only one runtime to choose. */
    public static void forceCompat() {}

    /** Does nothing: there is only one runtime to choose. */
    public static void setBlackList(String devices) {}

    /** Does nothing: scripts are compiled when the app is built. */
    public static void setupDiskCache(File folder) {}

    // Ending them

    /** Frees every object of a context from {@link #createMultiContext}. It does nothing to one from create(). */
    public void destroy() {
        if (!shared) {
            validate();
            end();
        }
    }

    /** Destroys the contexts that create() has shared out. The next call of that makes a new one. */
    public static void releaseAllContexts() {
        RenderScript[] released;
        synchronized (SHARED) {
            released = SHARED.values().toArray(new RenderScript[0]);
            SHARED.clear();
        }
        for (RenderScript context : released) {
            context.end();
        }
    }

    private void end() {
        destroyed = true;
        Messages.close(tag);
        Reaper.releaseAllOf(this);
    }

    void validate() {
        if (destroyed) {
            throw new RSInvalidStateException("This RenderScript context has been destroyed.");
        }
    }

    /** The id of an object that is handed to one of this context's, or 0 for null. */
    int idOf(BaseObj object) {
        if (object != null && object.rs != this) {
            throw new RSIllegalArgumentException("This object belongs to another RenderScript context.");
        }
        return object == null ? 0 : object.id();
    }

    // Using them

    /** Waits for nothing, since every call has finished by the time that it returns. */
    public void finish() {
        validate();
    }

    public final Context getApplicationContext() {
        return applicationContext;
    }

    public void setPriority(Priority priority) {
        validate();
    }

    /** Logs how much native memory is in use. */
    public void contextDump() {
        validate();
        Log.i(LOG_TAG, "Allocations hold " + Native.liveBytes() + " bytes.");
    }

    public void setMessageHandler(RSMessageHandler handler) {
        messageHandler = handler;
    }

    public RSMessageHandler getMessageHandler() {
        return messageHandler;
    }

    /** Sends a message to this context's own handler. */
    public void sendMessage(int id, int[] data) {
        validate();
        Native.sendMessage(tag, id, data == null ? new int[0] : data);
        mayHaveSentMessages();
    }

    /** A context from create() is never forgotten, but any other may be, while its messages are still on their way. */
    void mayHaveSentMessages() {
        if (!shared && messageHandler != null) {
            Messages.holdUntilDelivered(this);
        }
    }

    public void setErrorHandler(RSErrorHandler handler) {
        errorHandler = handler;
    }

    public RSErrorHandler getErrorHandler() {
        return errorHandler;
    }

    /** Hands a script's own error to the handler. It is thrown if there is none, as is any mistake of the caller's. */
    void report(RSRuntimeException failure) {
        RSErrorHandler handler = errorHandler;
        if (handler == null || failure.getClass() != RSRuntimeException.class) {
            throw failure;
        }
        synchronized (handler) {
            handler.mErrorMessage = failure.getMessage();
            handler.mErrorNum = ERROR_BAD_SCRIPT;
            handler.run();
        }
    }
}
