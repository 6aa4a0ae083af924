package android.media;

import android.os.Handler;
import android.view.Surface;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A desktop stand-in: a queue of the images that a test posts to its Surface. */
public class ImageReader implements AutoCloseable {
    public interface OnImageAvailableListener {
        void onImageAvailable(ImageReader reader);
    }

    private final Queue<Image> images = new ConcurrentLinkedQueue<>();
    private volatile OnImageAvailableListener listener;
    private volatile Handler handler;

    private final Surface surface = new Surface() {
        @Override
        public void post(Image image) {
            images.add(image);
            final OnImageAvailableListener current = listener;
            if (current == null) return;
            handler.post(new Runnable() {
                @Override
                public void run() {
                    current.onImageAvailable(ImageReader.this);
                }
            });
        }
    };

    public static ImageReader newInstance(int width, int height, int format, int maxImages) {
        return new ImageReader();
    }

    public Surface getSurface() {
        return surface;
    }

    public void setOnImageAvailableListener(OnImageAvailableListener newListener, Handler newHandler) {
        handler = newHandler;
        listener = newListener;
    }

    public Image acquireNextImage() {
        return images.poll();
    }

    @Override
    public void close() {
        listener = null;
        images.clear();
    }
}
