package androidx.renderscript;

import android.graphics.ImageFormat;
import android.graphics.PixelFormat;
import android.media.Image;
import android.media.ImageReader;
import android.os.Handler;
import android.os.HandlerThread;
import android.view.Surface;
import java.nio.ByteBuffer;

/** The frames that a camera or a decoder sends to an allocation with USAGE_IO_INPUT. */
final class FrameQueue implements ImageReader.OnImageAvailableListener {
    private static final int FRAMES_HELD = 3;

    /** Holds the one thread on which all listeners are called, which starts on first use. */
    private static final class Callbacks {
        static final Handler HANDLER = start();

        private static Handler start() {
            HandlerThread thread = new HandlerThread("RenderScript frames");
            thread.setDaemon(true);
            thread.start();
            return new Handler(thread.getLooper());
        }
    }

    private final Allocation allocation;
    private final ImageReader reader;
    private final boolean isYuv;
    private boolean isClosed;
    volatile Allocation.OnBufferAvailableListener listener;

    FrameQueue(Allocation allocation) {
        Type type = allocation.getType();
        this.allocation = allocation;
        isYuv = type.isFrame();
        if (type.getY() == 0 || type.getZ() > 0 || !(isYuv || type.getElement().getBytesSize() == 4)) {
            throw new RSInvalidStateException("A Surface carries pictures in YUV or RGBA_8888, not " + type + ".");
        }
        int format = isYuv ? ImageFormat.YUV_420_888 : PixelFormat.RGBA_8888;
        reader = ImageReader.newInstance(type.getX(), type.getY(), format, FRAMES_HELD);
        reader.setOnImageAvailableListener(this, Callbacks.HANDLER);
    }

    Surface surface() {
        return reader.getSurface();
    }

    @Override
    public void onImageAvailable(ImageReader source) {
        Allocation.OnBufferAvailableListener current = listener;
        if (current != null) current.onBufferAvailable(allocation);
    }

    /** Gives the runtime the oldest frame, if there is one. Closing waits for this, since it frees the frame. */
    synchronized void handOver() {
        if (isClosed) return;
        try (Image image = reader.acquireNextImage()) {
            if (image == null) return;
            Image.Plane[] planes = image.getPlanes();
            if (isYuv) {
                Native.takeFrame(bytesOf(planes[0]), planes[0].getRowStride(), bytesOf(planes[1]), bytesOf(planes[2]),
                        planes[1].getRowStride(), planes[1].getPixelStride());
            } else {
                Native.takeFrame(bytesOf(planes[0]), planes[0].getRowStride(), null, null, 0, 0);
            }
        }
    }

    private static ByteBuffer bytesOf(Image.Plane plane) {
        return Allocation.direct(plane.getBuffer());
    }

    synchronized void close() {
        listener = null;
        isClosed = true;
        reader.close();
    }
}
