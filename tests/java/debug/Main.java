import androidx.renderscript.*;
import demo.ScriptC_strays;
import java.util.Arrays;

/** Prints what becomes of good and bad accesses in a debug context. */
public class Main {
    static void attempt(Runnable call) {
        try {
            call.run();
            System.out.println("ok");
        } catch (RSRuntimeException failure) {
            System.out.println(failure.getMessage());
        }
    }

    static void show(Allocation allocation) {
        int[] values = new int[6];
        allocation.copyTo(values);
        System.out.println(Arrays.toString(values));
    }

    public static void main(String[] arguments) {
        RenderScript rs = RenderScript.create(null, RenderScript.ContextType.DEBUG);
        Type type = Type.createXY(rs, Element.I32(rs), 3, 2);
        Allocation cells = Allocation.createTyped(rs, type), out = Allocation.createTyped(rs, type);
        cells.copyFrom(new int[] {1, 2, 3, 4, 5, 6});
        ScriptC_strays script = new ScriptC_strays(rs), twin = new ScriptC_strays(rs);
        ScriptC_strays fast = new ScriptC_strays(RenderScript.create(null));
        for (ScriptC_strays each : Arrays.asList(script, fast, twin, fast, script, fast)) each.invoke_count();
        System.out.println(script.getVarI(3) + " " + twin.getVarI(3) + " " + fast.getVarI(3));

        script.set_cells(cells);
        attempt(() -> script.invoke_get(0, -1));
        attempt(() -> script.invoke_set(3, 0, 0));
        attempt(() -> script.invoke_set(0, 0, 1));
        attempt(() -> script.invoke_setThroughPointer(3, 0));
        attempt(() -> script.invoke_setUntyped(4, 0));
        attempt(() -> script.invoke_storeRun(1));
        attempt(script::invoke_getWide);
        attempt(script::invoke_measure);
        script.forEach_shift(out);
        show(out);
        script.set_wanted(true);
        attempt(script::invoke_measure);
        rs.setErrorHandler(new RenderScript.RSErrorHandler() {
            @Override
            public void run() {
                System.out.println("handled " + mErrorMessage.split(" ")[0]);
            }
        });
        script.forEach_shift(out);
        show(out);
        show(cells);
        script.invoke_storeRun(0);
        script.invoke_setThroughPointer(0, 1);
        script.invoke_setUntyped(2, 1);
        show(cells);
    }
}
