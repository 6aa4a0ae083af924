import android.content.res.Resources;
import androidx.renderscript.*;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.concurrent.Callable;

/** The arguments are the bitcode of api11_root, and that of kernel_inputs for 32 and 64 bits. */
public class Main {
    /** Below API 21 the bitcode is a resource, and a root takes both allocations and a packer. */
    static class FromResource extends ScriptC {
        private static final int BIAS = 0, RAISE_BIAS = 0, ROOT = 0;

        FromResource(RenderScript rs, Resources resources, int id) {
            super(rs, resources, id);
        }

        String run(Allocation cells) {
            setVar(BIAS, 5);
            FieldPacker arguments = new FieldPacker(4);
            arguments.addI32(2);
            invoke(RAISE_BIAS, arguments);
            forEach(ROOT, cells, cells, null);
            int[] values = new int[2];
            cells.copyTo(values);
            return Arrays.toString(values);
        }
    }

    static class FromArrays extends ScriptC {
        FromArrays(RenderScript rs, byte[] narrow, byte[] wide) {
            super(rs, "kernel_inputs", narrow, wide);
        }

        @Override
        public String toString() {
            return "made";
        }
    }

    static void print(String label, Callable<Object> attempt) throws Exception {
        try {
            System.out.println(label + ": " + attempt.call());
        } catch (RSRuntimeException failure) {
            System.out.println(label + ": " + failure.getMessage().split(",")[0]);
        }
    }

    public static void main(String[] files) throws Exception {
        byte[][] bitcode = new byte[files.length][];
        for (int n = 0; n < files.length; n++) bitcode[n] = Files.readAllBytes(Paths.get(files[n]));
        RenderScript rs = RenderScript.create(null);
        Allocation cells = Allocation.createSized(rs, Element.I32(rs), 2);
        cells.copyFrom(new int[] {1, 2});
        Resources resources = new Resources();
        resources.put(1, "api11_root", bitcode[0]);
        resources.put(2, "api11_root", bitcode[1]);
        resources.put(3, "api11_root", new byte[0]);
        print("resource", () -> new FromResource(rs, resources, 1).run(cells));
        print("other resource", () -> new FromResource(rs, resources, 2));
        print("empty resource", () -> new FromResource(rs, resources, 3));
        print("arrays", () -> new FromArrays(rs, bitcode[1], bitcode[2]));
        print("other arrays", () -> new FromArrays(rs, bitcode[2], bitcode[1]));
    }
}
