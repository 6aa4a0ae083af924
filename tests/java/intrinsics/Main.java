import android.graphics.Bitmap;
import android.graphics.ImageFormat;
import androidx.renderscript.*;
import java.util.Arrays;
import java.util.Base64;
import java.util.Random;

/**
 * Runs the intrinsics on random pictures. A line is: name; numbers; range; input; table; output before; and after.
 * With an argument it is only the name and the output's checksum, which is much quicker under emulation.
 */
public class Main {
    static final int[][] SIZES = {{1, 1}, {2, 7}, {37, 5}, {261, 3}};
    static final String[] MODES = ("Clear Src Dst SrcOver DstOver SrcIn DstIn SrcOut DstOut SrcAtop DstAtop Xor "
        + "Multiply Add Subtract").split(" ");
    static final Random RANDOM = new Random(1);
    static final int[] ALL = {};
    static final byte[] NOISE = new byte[4099];
    static final float[] FRACTIONS = floats(499, 0, 1);
    static RenderScript rs;
    static boolean brief;

    interface Launch {
        void run(Script.LaunchOptions options) throws Exception;
    }

    static Element element(boolean isFloat, int lanes) {
        if (lanes == 1) return isFloat ? Element.F32(rs) : Element.U8(rs);
        return Element.createVector(rs, isFloat ? Element.DataType.FLOAT_32 : Element.DataType.UNSIGNED_8, lanes);
    }

    static float[] floats(int count, float least, float most) {
        float[] values = new float[count];
        for (int n = 0; n < count; n++) values[n] = least + (most - least) * RANDOM.nextFloat();
        return values;
    }

    static void scatter(Object pool, int poolSize, Object array, int size) {
        for (int done = 0, count; done < size; done += count) {
            int start = RANDOM.nextInt(poolSize);
            count = Math.min(size - done, poolSize - start);
            System.arraycopy(pool, start, array, done, count);
        }
    }

    static Allocation filled(Type type) {
        Allocation cells = Allocation.createTyped(rs, type);
        byte[] bytes = new byte[cells.getBytesSize()];
        if (type.getElement().getDataType() == Element.DataType.FLOAT_32) {
            float[] values = new float[bytes.length / 4];
            scatter(FRACTIONS, FRACTIONS.length, values, values.length);
            cells.copyFrom(values);
        } else {
            scatter(NOISE, NOISE.length, bytes, bytes.length);
            cells.copyFromUnchecked(bytes);
        }
        return cells;
    }

    static Allocation picture(Element element, int... size) {
        return filled(Type.createXY(rs, element, size[0], size[1]));
    }

    static String text(Allocation cells) {
        if (cells == null) return "";
        java.nio.ByteBuffer bytes = java.nio.ByteBuffer.allocate(cells.getBytesSize());
        bytes.order(java.nio.ByteOrder.LITTLE_ENDIAN);
        Element.DataType type = cells.getElement().getDataType();
        if (type == Element.DataType.FLOAT_32) {
            float[] values = new float[bytes.capacity() / 4];
            cells.copyTo(values);
            bytes.asFloatBuffer().put(values);
        } else if (type == Element.DataType.SIGNED_32) {
            int[] values = new int[bytes.capacity() / 4];
            cells.copyTo(values);
            bytes.asIntBuffer().put(values);
        } else {
            cells.copyTo(bytes.array());
        }
        if (brief) {
            java.util.zip.CRC32 checksum = new java.util.zip.CRC32();
            checksum.update(bytes.array());
            return Long.toString(checksum.getValue());
        }
        Type t = cells.getType();
        return type + " " + t.getZ() + " " + t.getY() + " " + t.getX() + " " + t.getElement().getVectorSize() + " "
            + Base64.getEncoder().encodeToString(bytes.array());
    }

    static void record(String name, float[] numbers, int[] range, Allocation in, Allocation table, Allocation out,
            Launch launch) throws Exception {
        String before = brief ? name : String.join(
            ";", name, Arrays.toString(numbers), Arrays.toString(range), text(in), text(table), text(out));
        launch.run(range == ALL ? null : new Script.LaunchOptions().setX(range[0], range[1]).setY(range[2], range[3]));
        System.out.println(before + ";" + text(out));
    }

    static void blur(float radius, int[] range, Allocation in, Allocation out) throws Exception {
        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, in.getElement());
        blur.setRadius(radius);
        blur.setInput(in);
        record("blur", new float[] {radius}, range, in, null, out, options -> blur.forEach(out, options));
    }

    static void convolve(int[] range, Allocation in, Allocation out) throws Exception {
        float most = new float[] {0.08f, 0.4f, 3}[RANDOM.nextInt(3)]; // only small ones suit fixed point
        float[] nine = floats(9, -most, 2 * most), more = floats(25, -most / 2, most);
        if (RANDOM.nextInt(5) == 0) nine = new float[] {0, -1, 0, -1, 5, -1, 0, -1, 0};
        ScriptIntrinsicConvolve3x3 small = ScriptIntrinsicConvolve3x3.create(rs, in.getElement());
        small.setCoefficients(nine);
        small.setInput(in);
        record("convolve", nine, range, in, null, out, options -> small.forEach(out, options));
        ScriptIntrinsicConvolve5x5 large = ScriptIntrinsicConvolve5x5.create(rs, in.getElement());
        large.setCoefficients(more);
        large.setInput(in);
        record("convolve", more, range, in, null, out, options -> large.forEach(out, options));
    }

    static void resize(int[] range, Allocation in, Allocation out) throws Exception {
        ScriptIntrinsicResize resize = ScriptIntrinsicResize.create(rs);
        resize.setInput(in);
        record("resize", null, range, in, null, out, options -> resize.forEach_bicubic(out, options));
    }

    static void matrix(int[] range, Allocation in, Allocation out) throws Exception {
        float[] numbers = floats(20, -0.4f, 0.7f);
        ScriptIntrinsicColorMatrix matrix = ScriptIntrinsicColorMatrix.create(rs);
        matrix.setColorMatrix(new Matrix4f(Arrays.copyOf(numbers, 16)));
        matrix.setAdd(numbers[16], numbers[17], numbers[18], numbers[19]);
        record("matrix", numbers, range, in, null, out, options -> matrix.forEach(in, out, options));
    }

    static void blend(String mode, int[] range, Allocation in, Allocation out) throws Exception {
        ScriptIntrinsicBlend blend = ScriptIntrinsicBlend.create(rs, in.getElement());
        record("blend " + mode, null, range, in, null, out, options -> ScriptIntrinsicBlend.class
            .getMethod("forEach" + mode, Allocation.class, Allocation.class, Script.LaunchOptions.class)
            .invoke(blend, in, out, options));
    }

    static void tables(int[] range, Allocation in, Allocation out, int x, int y, int z) throws Exception {
        Allocation table = picture(Element.U8(rs), 256, 4), cube = filled(Type.createXYZ(rs, in.getElement(), x, y, z));
        byte[] bytes = new byte[1024];
        table.copyTo(bytes);
        ScriptIntrinsicLUT lut = ScriptIntrinsicLUT.create(rs, in.getElement());
        for (int n = 0; n < 256; n++) {
            lut.setRed(n, bytes[n] & 255);
            lut.setGreen(n, bytes[256 + n] & 255);
            lut.setBlue(n, bytes[512 + n] & 255);
            lut.setAlpha(n, bytes[768 + n] & 255);
        }
        record("lut", null, range, in, table, out, options -> lut.forEach(in, out, options));
        ScriptIntrinsic3DLUT lut3 = ScriptIntrinsic3DLUT.create(rs, in.getElement());
        lut3.setLUT(cube);
        record("cube", null, range, in, cube, out, options -> lut3.forEach(in, out, options));
    }

    static void histogram(int[] range, Allocation in, int lanes) throws Exception {
        Element counted = lanes == 1 ? Element.I32(rs) : Element.createVector(rs, Element.DataType.SIGNED_32, lanes);
        Allocation out = filled(Type.createX(rs, counted, 256));
        ScriptIntrinsicHistogram histogram = ScriptIntrinsicHistogram.create(rs, in.getElement());
        histogram.setOutput(out);
        record("histogram", null, range, in, null, out, options -> histogram.forEach(in, options));
        if (lanes > 1) return;
        float[] w = floats(4, 0, 0.25f);
        histogram.setDotCoefficients(w[0], w[1], w[2], w[3]);
        record("histogram", w, range, in, null, out, options -> histogram.forEach_Dot(in, options));
    }

    /** The same frame as plain bytes, as rows that are not the frame's, and in each YUV format. */
    static void yuv(int width, int height) throws Exception {
        int size = width * height + 2 * ((width + 1) / 2) * ((height + 1) / 2);
        Allocation out = picture(Element.RGBA_8888(rs), width, height);
        ScriptIntrinsicYuvToRGB yuv = ScriptIntrinsicYuvToRGB.create(rs, Element.U8_4(rs));
        Allocation plain = filled(Type.createX(rs, Element.U8(rs), size));
        for (Allocation in : new Allocation[] {plain, picture(Element.U8(rs), 13, size / 13 + 1)}) {
            yuv.setInput(in);
            record("yuv", null, ALL, in, null, out, options -> yuv.forEach(out));
        }
        byte[] bytes = new byte[size];
        plain.copyTo(bytes);
        java.nio.ByteBuffer frame = java.nio.ByteBuffer.allocateDirect(size).put(bytes);
        for (int format : new int[] {ImageFormat.NV21, ImageFormat.YV12, ImageFormat.YUV_420_888}) {
            if (width % 2 + height % 2 > 0) return;
            Type.Builder type = new Type.Builder(rs, Element.YUV(rs)).setX(width).setY(height).setYuvFormat(format);
            Allocation typed = Allocation.createTyped(rs, type.create()), fresh = filled(out.getType());
            int chroma = width * height;
            typed.copyFromPlanes(at(frame, 0), width, at(frame, chroma + 1), at(frame, chroma), width, 2);
            yuv.setInput(typed);
            record("yuv", null, ALL, plain, null, fresh, options -> yuv.forEach(fresh));
        }
    }

    static java.nio.ByteBuffer at(java.nio.ByteBuffer whole, int position) {
        java.nio.ByteBuffer part = whole.duplicate();
        ((java.nio.Buffer) part).position(position);
        return part;
    }

    static void everyRgbaOperation(int[] range, int... size) throws Exception {
        Element rgba = Element.U8_4(rs);
        Allocation in = picture(rgba, size);
        for (Allocation out : new Allocation[] {picture(rgba, size), in}) {
            blur(2.5f, range, in, out);
            convolve(range, in, out);
            matrix(range, in, out);
            blend("SrcOver", range, in, out);
            tables(range, in, out, size[1], 2, 5);
        }
        resize(range, picture(rgba, 11, 9), picture(rgba, size));
        histogram(range, in, 4);
        histogram(range, in, 1);
    }

    static void sharedMemory() throws Exception {
        Bitmap bitmap = Bitmap.createBitmap(140, 4, Bitmap.Config.ARGB_8888);
        Allocation in = Allocation.createFromBitmap(rs, bitmap), out = Allocation.createFromBitmap(rs, bitmap);
        byte[] bytes = new byte[in.getBytesSize()];
        RANDOM.nextBytes(bytes);
        in.copyFrom(bytes);
        blur(9, ALL, in, out);
    }

    interface Filter {
        void run(Allocation in, Allocation out, Script.LaunchOptions options);
    }

    static byte[] bytes(Allocation cells) {
        byte[] bytes = new byte[cells.getBytesSize()];
        cells.copyTo(bytes);
        return bytes;
    }

    static Allocation copyOf(Allocation cells, Type type) {
        Allocation copy = Allocation.createTyped(rs, type);
        copy.copyFrom(bytes(cells));
        return copy;
    }

    static AllocationAdapter window(Allocation base, Type type, int x, int y) {
        AllocationAdapter window = AllocationAdapter.createTyped(rs, base, type);
        window.setX(x);
        window.setY(y);
        return window;
    }

    /** Two windows onto one allocation: apart, side by side, the same, and overlapping from above and from below. */
    static void adapters(Filter filter, Type whole, Type part) {
        for (int[] at : new int[][] {{0, 0, 3, 45}, {0, 2, 21, 0}, {1, 2, 1, 2}, {1, 2, 4, 9}, {5, 9, 0, 8}}) {
            Allocation base = filled(whole), expected = copyOf(base, whole);
            Allocation in = window(base, part, at[0], at[1]), out = window(base, part, at[2], at[3]);
            Allocation plain = copyOf(out, part);
            filter.run(copyOf(in, part), plain, null);
            window(expected, part, at[2], at[3]).copyFrom(plain);
            filter.run(in, out, null);
            assert Arrays.equals(bytes(base), bytes(expected)) : Arrays.toString(at);
        }
    }

    /** Some slices of a volume are some rows of a tall picture. */
    static void volumes(Filter filter) {
        Type volume = Type.createXYZ(rs, Element.U8_4(rs), 19, 3, 5);
        Type tall = Type.createXY(rs, Element.U8_4(rs), 19, 15);
        Allocation in = filled(volume), out = filled(volume), expected = copyOf(out, tall);
        filter.run(copyOf(in, tall), expected, new Script.LaunchOptions().setX(1, 18).setY(3, 12));
        filter.run(in, out, new Script.LaunchOptions().setX(1, 18).setZ(1, 4));
        assert Arrays.equals(bytes(out), bytes(expected));
    }

    static void adaptersAndVolumes() {
        Element rgba = Element.U8_4(rs);
        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, rgba);
        ScriptIntrinsicResize resize = ScriptIntrinsicResize.create(rs);
        ScriptIntrinsicConvolve5x5 convolve = ScriptIntrinsicConvolve5x5.create(rs, rgba);
        ScriptIntrinsicColorMatrix grey = ScriptIntrinsicColorMatrix.create(rs);
        ScriptIntrinsic3DLUT cube = ScriptIntrinsic3DLUT.create(rs, rgba);
        ScriptIntrinsicLUT lut = ScriptIntrinsicLUT.create(rs, rgba);
        convolve.setCoefficients(floats(25, 0, 0.08f));
        grey.setGreyscale();
        cube.setLUT(window(filled(Type.createXYZ(rs, rgba, 5, 6, 3)), Type.createXYZ(rs, rgba, 3, 4, 3), 1, 1));
        Filter[] flat = {
            (in, out, options) -> { blur.setInput(in); blur.forEach(out, options); },
            (in, out, options) -> { resize.setInput(in); resize.forEach_bicubic(out, options); },
            (in, out, options) -> { convolve.setInput(in); convolve.forEach(out, options); },
        };
        ScriptIntrinsicBlend blend = ScriptIntrinsicBlend.create(rs, rgba);
        Filter[] solid = {grey::forEach, cube::forEach, lut::forEach, blend::forEachSrcOver};
        Type whole = Type.createXY(rs, rgba, 43, 90), part = Type.createXY(rs, rgba, 21, 44);
        Type volume = Type.createXYZ(rs, rgba, 43, 90, 2), block = Type.createXYZ(rs, rgba, 21, 44, 2);
        for (Filter filter : flat) {
            adapters(filter, whole, part);
            refused(() -> filter.run(filled(block), filled(block), null));
        }
        for (Filter filter : solid) {
            adapters(filter, whole, part);
            adapters(filter, volume, block);
            volumes(filter);
        }
    }

    static void histogramsOfAdaptersAndVolumes() throws Exception {
        Allocation volume = filled(Type.createXYZ(rs, Element.U8_4(rs), 9, 7, 3));
        histogram(ALL, volume, 4);
        histogram(ALL, window(volume, Type.createXYZ(rs, Element.U8_4(rs), 4, 5, 3), 2, 1), 1);
        histogram(ALL, window(volume, Type.createXY(rs, Element.U8_4(rs), 4, 5), 2, 1), 4);
    }

    static void groups() throws Exception {
        Allocation in = picture(Element.U8_4(rs), 9, 4), out = filled(in.getType()), other = filled(in.getType());
        ScriptIntrinsicColorMatrix unchanged = ScriptIntrinsicColorMatrix.create(rs);
        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, in.getElement());
        ScriptGroup old = new ScriptGroup.Builder(rs).addKernel(unchanged.getKernelID()).addKernel(blur.getKernelID())
            .addConnection(in.getType(), unchanged.getKernelID(), blur.getFieldID_Input()).create();
        old.setInput(unchanged.getKernelID(), in);
        old.setOutput(blur.getKernelID(), out);
        record("blur", new float[] {5}, ALL, in, null, out, options -> old.execute());
        ScriptGroup.Builder2 builder = new ScriptGroup.Builder2(rs);
        ScriptGroup.Closure same = builder.addKernel(unchanged.getKernelID(), in.getType(), builder.addInput());
        ScriptGroup.Binding input = new ScriptGroup.Binding(blur.getFieldID_Input(), same.getReturn());
        ScriptGroup group = builder.create("g", builder.addKernel(blur.getKernelID(), in.getType(), input).getReturn());
        record("blur", new float[] {5}, ALL, in, null, other,
            options -> other.copyFrom((Allocation) group.execute(in)[0]));
    }

    static void refused(Runnable call) {
        try {
            call.run();
        } catch (RSIllegalArgumentException | RSInvalidStateException expected) {
            return;
        }
        throw new AssertionError("not refused");
    }

    static void mistakes() {
        Element rgba = Element.U8_4(rs);
        Allocation small = picture(rgba, 4, 4), large = picture(rgba, 9, 9), grey = picture(Element.U8(rs), 9, 9);
        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, rgba);
        refused(() -> blur.forEach(small));
        refused(() -> blur.setRadius(Float.NaN));
        refused(() -> blur.setRadius(25.5f));
        refused(() -> ScriptIntrinsicBlur.create(rs, Element.F32(rs)));
        refused(() -> blur.setInput(Allocation.createSized(rs, rgba, 9)));
        blur.setInput(grey);
        refused(() -> blur.forEach(large));
        blur.setInput(small);
        refused(() -> blur.forEach(large));
        ScriptIntrinsicYuvToRGB yuv = ScriptIntrinsicYuvToRGB.create(rs, rgba);
        yuv.setInput(grey);
        refused(() -> yuv.forEach(large));
        refused(() -> ScriptIntrinsicBlend.create(rs, rgba).forEachAdd(small, large));
        refused(() -> ScriptIntrinsicLUT.create(rs, rgba).forEach(grey, large));
        refused(() -> ScriptIntrinsic3DLUT.create(rs, rgba).forEach(large, large));
        refused(() -> ScriptIntrinsicHistogram.create(rs, rgba).setOutput(small));
    }

    public static void main(String[] arguments) throws Exception {
        brief = arguments.length > 0;
        RANDOM.nextBytes(NOISE);
        rs = RenderScript.create(new android.content.Context());
        for (int[] size : SIZES) {
            everyRgbaOperation(ALL, size);
            for (int lanes : new int[] {1, 4}) {
                Element element = element(false, lanes);
                for (float r : new float[] {0.1f, 7, 25}) blur(r, ALL, picture(element, size), picture(element, size));
            }
        }
        everyRgbaOperation(new int[] {3, 134, 1, 3}, 141, 4);
        everyRgbaOperation(new int[] {3, 900, 1, 900}, 20, 4); // RenderScript cuts a range to the picture
        for (int n = 0; n < 8; n++) {
            Element element = element(n >= 4, n % 4 + 1);
            convolve(ALL, picture(element, 133, 3), picture(element, 133, 3));
            resize(ALL, picture(element, 150, 2), picture(element, 131, 5));
            resize(ALL, picture(element, 40, 19), picture(element, 3, 4));
            for (int m = 0; m < 8; m++) matrix(ALL, picture(element, 7, 2), picture(element(m >= 4, m % 4 + 1), 7, 2));
            for (int lanes = 1; n < 4 && lanes <= n + 1; lanes++) histogram(ALL, picture(element, 31, 3), lanes);
        }
        for (String mode : MODES) blend(mode, ALL, picture(Element.U8_4(rs), 67, 2), picture(Element.U8_4(rs), 67, 2));
        for (int[] size : new int[][] {{1, 1}, {2, 2}, {37, 5}, {18, 36}, {2052, 2}}) yuv(size[0], size[1]);
        sharedMemory();
        adaptersAndVolumes();
        histogramsOfAdaptersAndVolumes();
        groups();
        mistakes();
    }
}
