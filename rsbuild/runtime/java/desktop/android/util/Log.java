package android.util;

/** A desktop stand-in, which writes to standard error. */
public final class Log {
    private Log() {}

    public static int v(String tag, String message) {
        return print("V", tag, message);
    }

    public static int v(String tag, String message, Throwable cause) {
        return v(tag, message + ": " + cause);
    }

    public static int d(String tag, String message) {
        return print("D", tag, message);
    }

    public static int d(String tag, String message, Throwable cause) {
        return d(tag, message + ": " + cause);
    }

    public static int i(String tag, String message) {
        return print("I", tag, message);
    }

    public static int i(String tag, String message, Throwable cause) {
        return i(tag, message + ": " + cause);
    }

    public static int w(String tag, String message) {
        return print("W", tag, message);
    }

    public static int w(String tag, String message, Throwable cause) {
        return w(tag, message + ": " + cause);
    }

    public static int e(String tag, String message) {
        return print("E", tag, message);
    }

    public static int e(String tag, String message, Throwable cause) {
        return e(tag, message + ": " + cause);
    }

    private static int print(String level, String tag, String message) {
        String line = level + "/" + tag + ": " + message;
        System.err.println(line);
        return line.length();
    }
}
