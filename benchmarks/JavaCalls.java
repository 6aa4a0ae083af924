import android.content.Context;
import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RenderScript;
import benchmarks.ScriptC_invert;
import java.util.Arrays;

/** What the Java API adds to a launch and to a copy. java_calls.py runs it. */
public class JavaCalls {
    private static final int BYTES = 4 << 20;

    /** The median of 201 batches, after as many that warm the JVM up. */
    static double nanoseconds(int batch, Runnable work) {
        double[] times = new double[201];
        for (int n = 0; n < 2 * times.length; n++) {
            long start = System.nanoTime();
            for (int i = 0; i < batch; i++) {
                work.run();
            }
            times[n % times.length] = (System.nanoTime() - start) / (double) batch;
        }
        Arrays.sort(times);
        return times[times.length / 2];
    }

    static void printTime(String name, Runnable work) {
        System.out.printf("%-28s %6.2f us%n", name, nanoseconds(500, work) / 1000);
    }

    static void printSpeed(String name, Runnable copy) {
        System.out.printf("%-28s %6.2f GB/s%n", name, BYTES / nanoseconds(1, copy));
    }

    public static void main(String[] arguments) {
        RenderScript rs = RenderScript.create(new Context());
        ScriptC_invert script = new ScriptC_invert(rs);
        Allocation in = Allocation.createSized(rs, Element.U8_4(rs), 16);
        Allocation out = Allocation.createTyped(rs, in.getType());
        printTime("16-cell launch and finish()", () -> {
            script.forEach_invert(in, out);
            rs.finish();
        });
        printTime("setting a variable", () -> script.set_top(255));

        Allocation large = Allocation.createSized(rs, Element.U8_4(rs), BYTES / 4);
        byte[] from = new byte[BYTES], to = new byte[BYTES];
        printSpeed("4 MiB, System.arraycopy", () -> System.arraycopy(from, 0, to, 0, BYTES));
        printSpeed("4 MiB, copyFrom(byte[])", () -> large.copyFrom(from));
        printSpeed("4 MiB, copyTo(byte[])", () -> large.copyTo(to));
    }
}
