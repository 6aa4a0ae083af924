package androidx.renderscript;

import android.graphics.ImageFormat;
import java.util.Arrays;
import java.util.List;

/** The shape of an {@link Allocation}: its element and its dimensions. A dimension that it lacks is 0. */
public class Type extends BaseObj {
    /** In the order in which a cube map stores them. */
    public enum CubemapFace {
        POSITIVE_X(0), NEGATIVE_X(1), POSITIVE_Y(2), NEGATIVE_Y(3), POSITIVE_Z(4), NEGATIVE_Z(5),
        // The platform's API has these misspellings too.
        POSITVE_X(0), POSITVE_Y(2), POSITVE_Z(4);

        static final int COUNT = 6;

        final int number;

        CubemapFace(int number) {
            this.number = number;
        }
    }

    private final Element element;
    private final int x;
    private final int y;
    private final int z;
    private final int yuv;
    private final boolean mipmaps;
    private final boolean faces;

    private Type(int id, Builder shape) {
        super(id, shape.rs);
        element = shape.element;
        x = shape.x;
        y = shape.y;
        z = shape.z;
        yuv = shape.yuv;
        mipmaps = shape.mipmaps;
        faces = shape.faces;
    }

    public static Type createX(RenderScript rs, Element element, int x) {
        return new Builder(rs, element).setX(dimension(x)).create();
    }

    public static Type createXY(RenderScript rs, Element element, int x, int y) {
        return new Builder(rs, element).setX(dimension(x)).setY(dimension(y)).create();
    }

    public static Type createXYZ(RenderScript rs, Element element, int x, int y, int z) {
        return new Builder(rs, element).setX(dimension(x)).setY(dimension(y)).setZ(dimension(z)).create();
    }

    /** RenderScript's factories throw another exception for this mistake than its builder does. */
    private static int dimension(int size) {
        if (size < 1) throw new RSInvalidStateException("A dimension is at least 1, not " + size + ".");
        return size;
    }

    public Element getElement() {
        return element;
    }

    public int getX() {
        return x;
    }

    public int getY() {
        return y;
    }

    public int getZ() {
        return z;
    }

    /** The {@link ImageFormat} that the builder was given, or 0. */
    public int getYuv() {
        return yuv;
    }

    /** In one dimension a YUV format changes nothing: the cells are plain bytes. */
    boolean isFrame() {
        return yuv != 0 && y > 0;
    }

    public boolean hasMipmaps() {
        return mipmaps;
    }

    public boolean hasFaces() {
        return faces;
    }

    /** The number of cells, in all faces and levels of detail. */
    public int getCount() {
        int count = 0;
        for (int level = 0; level < levelCount(); level++) {
            count += atLevel(x, level) * atLevel(y, level) * atLevel(z, level);
        }
        return faces ? count * CubemapFace.COUNT : count;
    }

    /** Levels halve until every dimension is 1. */
    int levelCount() {
        return mipmaps ? Integer.SIZE - Integer.numberOfLeadingZeros(x | y | z) : 1;
    }

    /** The number of cells along a dimension at a level of detail, which is 1 if it is absent. */
    static int atLevel(int dimension, int level) {
        return Math.max(dimension >> level, 1);
    }

    private List<Object> identity() {
        return Arrays.<Object>asList(element, x, y, z, yuv, mipmaps, faces);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Type && identity().equals(((Type) other).identity());
    }

    @Override
    public int hashCode() {
        return identity().hashCode();
    }

    @Override
    public String toString() {
        String extras = (mipmaps ? ", mipmapped" : "") + (faces ? ", on 6 faces" : "") + (yuv != 0 ? ", in YUV" : "");
        return x + (y > 0 ? " by " + y : "") + (z > 0 ? " by " + z : "") + " cells of " + element + extras;
    }

    /** Builds a type. It starts as one cell in one dimension. */
    public static class Builder {
        private final RenderScript rs;
        private final Element element;
        private int x = 1;
        private int y;
        private int z;
        private int yuv;
        private boolean mipmaps;
        private boolean faces;

        public Builder(RenderScript rs, Element element) {
            element.id(); // throws if it was destroyed
            this.rs = rs;
            this.element = element;
        }

        public Builder setX(int value) {
            x = positive("X", value);
            return this;
        }

        public Builder setY(int value) {
            y = positive("Y", value);
            return this;
        }

        public Builder setZ(int value) {
            z = positive("Z", value);
            return this;
        }

        private static int positive(String name, int value) {
            if (value < 1) throw new RSIllegalArgumentException(name + " is at least 1, not " + value + ".");
            return value;
        }

        public Builder setMipmaps(boolean value) {
            mipmaps = value;
            return this;
        }

        public Builder setFaces(boolean value) {
            faces = value;
            return this;
        }

        /** Takes ImageFormat's NV21, YV12 or YUV_420_888. */
        public Builder setYuvFormat(int format) {
            if (format != ImageFormat.NV21 && format != ImageFormat.YV12 && format != ImageFormat.YUV_420_888) {
                throw new RSIllegalArgumentException("A YUV format is NV21, YV12 or YUV_420_888, not " + format + ".");
            }
            yuv = format;
            return this;
        }

        public Type create() {
            rs.validate();
            if (z > 0 && y == 0) throw new RSInvalidStateException("A type with Z needs Y too.");
            if (faces && (y == 0 || z > 0)) throw new RSInvalidStateException("A cube map has X and Y, and no Z.");
            if (yuv != 0 && (z > 0 || faces || mipmaps)) {
                throw new RSInvalidStateException("A YUV frame has no Z, faces or mipmaps.");
            }
            return new Type(Native.newType(element.id(), x, y, z, mipmaps, faces, y > 0 ? yuv : 0), this);
        }
    }
}
