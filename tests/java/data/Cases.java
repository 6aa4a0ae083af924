import androidx.renderscript.RenderScript;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Objects;

/** Runs the public static methods of the named classes, and prints a line for each. */
public class Cases {
    static RenderScript rs;

    public static void main(String[] classes) throws Exception {
        rs = RenderScript.create(null);
        for (String name : classes) {
            for (Method method : Class.forName(name).getMethods()) {
                if (method.getDeclaringClass().getName().equals(name)) {
                    System.out.println(name + "." + method.getName() + " " + outcome(method));
                }
            }
        }
    }

    private static String outcome(Method method) throws Exception {
        try {
            method.invoke(null);
            return "passed";
        } catch (InvocationTargetException failure) {
            return failure.getCause() + " " + Arrays.toString(failure.getCause().getStackTrace());
        }
    }

    static void same(Object expected, Object actual) {
        if (!Objects.deepEquals(expected, actual)) {
            throw new AssertionError("expected and actual: " + Arrays.deepToString(new Object[] {expected, actual}));
        }
    }

    static void refused(Class<? extends Throwable> expected, Runnable action) {
        try {
            action.run();
        } catch (RuntimeException thrown) {
            if (thrown.getClass() == expected) return;
            throw thrown;
        }
        throw new AssertionError("nothing was thrown");
    }

    static int[] ramp(int count) {
        int[] values = new int[count];
        Arrays.setAll(values, i -> i + 1);
        return values;
    }

    static byte[] bytes(int... values) {
        byte[] bytes = new byte[values.length];
        for (int i = 0; i < values.length; i++) bytes[i] = (byte) values[i];
        return bytes;
    }
}
