import androidx.renderscript.*;
import androidx.renderscript.Element.DataKind;
import androidx.renderscript.Element.DataType;
import java.util.Random;

/** Elements, types, samplers, packers and matrices. */
public class Values extends Cases {
    public static void elementSizes() {
        Element[] elements = {Element.U8_3(rs), Element.RGB_565(rs), Element.F16_2(rs), Element.F64_3(rs), Element.MATRIX_3X3(rs)};
        int[] sizes = {4, 2, 4, 32, 36};
        for (int i = 0; i < sizes.length; i++) same(sizes[i], elements[i].getBytesSize());
        same(Element.ALLOCATION(rs).getBytesSize(), Element.FONT(rs).getBytesSize());
        same(true, Element.U8_4(rs).isCompatible(Element.RGBA_8888(rs)));
        same(false, Element.U8_4(rs).isCompatible(Element.U8_3(rs)));
        refused(RSIllegalArgumentException.class, () -> Element.createVector(rs, DataType.MATRIX_2X2, 2));
        refused(RSIllegalArgumentException.class, () -> Element.createPixel(rs, DataType.UNSIGNED_5_6_5, DataKind.PIXEL_A));
    }

    public static void aDestroyedPredefinedElementIsMadeAgain() {
        Element.I16(rs).destroy();
        same(6, Allocation.createSized(rs, Element.I16(rs), 3).getBytesSize());
    }

    static Element struct(String padding) {
        Element.Builder builder = new Element.Builder(rs).add(Element.F32_3(rs), "place");
        return builder.add(Element.U32(rs), padding).add(Element.I32(rs), "counts", 3).create();
    }

    public static void structs() {
        Element struct = struct("#rs_padding_1");
        same(new Object[] {32, 2, "counts", 20, 3}, new Object[] {struct.getBytesSize(), struct.getSubElementCount(),
            struct.getSubElementName(1), struct.getSubElementOffsetBytes(1), struct.getSubElementArraySize(1)});
        same(16, struct("#padding_1").getSubElementOffsetBytes(1));
        same(true, struct.isCompatible(struct("#rs_padding_1")));
        same(false, struct.isCompatible(struct("other")));
        refused(RSIllegalArgumentException.class, () -> struct.getSubElement(2));
    }

    public static void types() {
        Type.Builder cube = new Type.Builder(rs, Element.U8(rs)).setX(7).setY(3).setMipmaps(true).setFaces(true);
        same(6 * (21 + 3 + 1), cube.create().getCount());
        same(cube.create(), cube.create());
        refused(RSInvalidStateException.class, () -> cube.setZ(2).create());
        refused(RSIllegalArgumentException.class, () -> cube.setX(0));
        refused(RSInvalidStateException.class, () -> Type.createX(rs, Element.U8(rs), 0));
    }

    public static void samplers() {
        Sampler sampler = Sampler.CLAMP_LINEAR_MIP_LINEAR(rs);
        same(new Object[] {Sampler.Value.LINEAR_MIP_LINEAR, Sampler.Value.LINEAR, Sampler.Value.CLAMP},
                new Object[] {sampler.getMinification(), sampler.getMagnification(), sampler.getWrapT()});
        refused(IllegalArgumentException.class, () -> new Sampler.Builder(rs).setWrapS(Sampler.Value.LINEAR));
    }

    public static void aPackerAlignsAndReadsBackwards() {
        FieldPacker packer = new FieldPacker(24);
        packer.addU8((short) 200);
        packer.addI16(new Short2((short) -2, (short) 3));
        packer.addF32(1);
        packer.addI64(-256);
        same(bytes(200, 0, 254, 255, 3, 0, 0, 0, 0, 0, 128, 63, 0, 0, 0, 0, 0, 255, 255, 255, 255, 255, 255, 255), packer.getData());
        same(new Object[] {-256L, 1f, (short) -2, (byte) 200},
                new Object[] {packer.subI64(), packer.subF32(), packer.subShort2().x, packer.subI8()});
        refused(IllegalArgumentException.class, () -> packer.addU16(65536));
        refused(RSIllegalArgumentException.class, () -> packer.skip(25));
    }

    static void near(float[] expected, float[] actual) {
        for (int i = 0; i < expected.length; i++) {
            if (!(Math.abs(expected[i] - actual[i]) < 1e-4)) same(expected, actual);
        }
    }

    public static void matrices() {
        Matrix4f moved = new Matrix4f();
        moved.rotate(90, 0, 0, 1);
        moved.translate(1, 2, 3);
        near(new float[] {0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, -2, 1, 3, 1}, moved.getArray());
        Matrix2f turned = new Matrix2f();
        turned.loadRotate(90);
        near(new float[] {0, -1, 1, 0}, turned.getArray());
        same(false, new Matrix4f(new float[16]).inverse());
    }

    public static void aMatrixTimesItsInverseIsTheIdentity() {
        Random random = new Random(1);
        for (int round = 0; round < 50; round++) {
            Matrix4f matrix = new Matrix4f();
            for (int i = 0; i < 16; i++) matrix.getArray()[i] += random.nextFloat() / 4;
            Matrix4f inverse = new Matrix4f(matrix.getArray());
            same(true, inverse.inverseTranspose());
            inverse.transpose();
            matrix.multiply(inverse);
            near(new Matrix4f().getArray(), matrix.getArray());
        }
    }
}
