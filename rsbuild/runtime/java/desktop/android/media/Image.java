package android.media;

import android.graphics.ImageFormat;
import android.graphics.PixelFormat;
import java.nio.ByteBuffer;

/** A desktop stand-in. Unlike Android's, a test can make one, and post it to an allocation's Surface. */
public class Image implements AutoCloseable {
    public static class Plane {
        private final ByteBuffer buffer;
        private final int rowStride;
        private final int pixelStride;

        /** The buffer must be direct. */
        public Plane(ByteBuffer buffer, int rowStride, int pixelStride) {
            this.buffer = buffer;
            this.rowStride = rowStride;
            this.pixelStride = pixelStride;
        }

        public ByteBuffer getBuffer() {
            return buffer;
        }

        public int getRowStride() {
            return rowStride;
        }

        public int getPixelStride() {
            return pixelStride;
        }
    }

    private final int width;
    private final int height;
    private Plane[] planes;

    /** Y, U and V, or one plane of RGBA. */
    public Image(int width, int height, Plane... planes) {
        this.width = width;
        this.height = height;
        this.planes = planes;
    }

    public int getWidth() {
        return width;
    }

    public int getHeight() {
        return height;
    }

    public int getFormat() {
        return getPlanes().length == 1 ? PixelFormat.RGBA_8888 : ImageFormat.YUV_420_888;
    }

    public Plane[] getPlanes() {
        if (planes == null) throw new IllegalStateException("The image has been closed.");
        return planes.clone();
    }

    @Override
    public void close() {
        planes = null;
    }
}
