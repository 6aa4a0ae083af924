package android.graphics;

import androidx.renderscript.DesktopPixels;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.ShortBuffer;

/** A desktop stand-in. As on Android, ARGB_8888 is stored as the bytes R, G, B and A, premultiplied by alpha. */
public final class Bitmap implements DesktopPixels {
    public enum Config {
        ALPHA_8(1), RGB_565(2), ARGB_4444(2), ARGB_8888(4);

        private final int bytes;

        Config(int bytes) {
            this.bytes = bytes;
        }
    }

    private final int width;
    private final int height;
    private final Config config;
    private final ByteBuffer storage;
    private volatile boolean recycled;
    private volatile boolean hasAlpha;

    private Bitmap(int width, int height, Config config) {
        if (width < 1 || height < 1) throw new IllegalArgumentException("A bitmap's width and height are at least 1.");
        this.width = width;
        this.height = height;
        this.config = config;
        hasAlpha = config != Config.RGB_565;
        storage = ByteBuffer.allocateDirect(Math.multiplyExact(getRowBytes(), height));
    }

    public static Bitmap createBitmap(int width, int height, Config config) {
        return new Bitmap(width, height, config);
    }

    public static Bitmap createBitmap(int[] colors, int width, int height, Config config) {
        Bitmap bitmap = new Bitmap(width, height, config);
        bitmap.setPixels(colors, 0, width, 0, 0, width, height);
        return bitmap;
    }

    /** Only to the same Config. */
    public Bitmap copy(Config newConfig, boolean mutable) {
        if (newConfig != config) throw new UnsupportedOperationException("The desktop's Bitmap converts no formats.");
        Bitmap copy = new Bitmap(width, height, config);
        copy.pixels().put(pixels());
        copy.hasAlpha = hasAlpha;
        return copy;
    }

    @Override
    public ByteBuffer pixels() {
        if (recycled) throw new IllegalStateException("The bitmap has been recycled.");
        return storage.duplicate().order(ByteOrder.LITTLE_ENDIAN);
    }

    public int getWidth() {
        return width;
    }

    public int getHeight() {
        return height;
    }

    public Config getConfig() {
        return config;
    }

    public int getRowBytes() {
        return width * config.bytes;
    }

    public int getByteCount() {
        return storage.capacity();
    }

    public boolean hasAlpha() {
        return hasAlpha;
    }

    /** As on Android, a bitmap without alpha stores the colours that it is given as they are, and shows them opaque. */
    public void setHasAlpha(boolean value) {
        hasAlpha = value;
    }

    public void recycle() {
        recycled = true;
    }

    public boolean isRecycled() {
        return recycled;
    }

    public boolean sameAs(Bitmap other) {
        return other != null && width == other.width && config == other.config && pixels().equals(other.pixels());
    }

    /** Takes a buffer of bytes, shorts or ints, and advances it. */
    public void copyPixelsFromBuffer(Buffer source) {
        ByteBuffer pixels = pixels();
        while (pixels.hasRemaining()) {
            if (source instanceof IntBuffer) pixels.putInt(((IntBuffer) source).get());
            else if (source instanceof ShortBuffer) pixels.putShort(((ShortBuffer) source).get());
            else pixels.put(((ByteBuffer) source).get());
        }
    }

    /** Takes a buffer of bytes, shorts or ints, and advances it. */
    public void copyPixelsToBuffer(Buffer target) {
        if (target instanceof IntBuffer) ((IntBuffer) target).put(pixels().asIntBuffer());
        else if (target instanceof ShortBuffer) ((ShortBuffer) target).put(pixels().asShortBuffer());
        else ((ByteBuffer) target).put(pixels());
    }

    /** This and the other methods on colours are for ARGB_8888 only. Their colours are not premultiplied. */
    public int getPixel(int x, int y) {
        int at = offset(x, y);
        int alpha = hasAlpha ? storage.get(at + 3) & 0xff : 255;
        int color = alpha;
        for (int channel = 0; channel < 3; channel++) {
            int stored = storage.get(at + channel) & 0xff;
            color = color << 8 | (alpha == 0 ? 0 : Math.min(255, (stored * 255 + alpha / 2) / alpha));
        }
        return color;
    }

    public void setPixel(int x, int y, int color) {
        int at = offset(x, y);
        int alpha = color >>> 24;
        for (int channel = 0; channel < 3; channel++) {
            int value = color >> 8 * (2 - channel) & 0xff;
            storage.put(at + channel, (byte) (hasAlpha ? (value * alpha + 127) / 255 : value));
        }
        storage.put(at + 3, (byte) alpha);
    }

    public void getPixels(int[] colors, int first, int stride, int left, int top, int columns, int rows) {
        for (int y = 0; y < rows; y++) {
            for (int x = 0; x < columns; x++) colors[first + y * stride + x] = getPixel(left + x, top + y);
        }
    }

    public void setPixels(int[] colors, int first, int stride, int left, int top, int columns, int rows) {
        for (int y = 0; y < rows; y++) {
            for (int x = 0; x < columns; x++) setPixel(left + x, top + y, colors[first + y * stride + x]);
        }
    }

    public void eraseColor(int color) {
        for (int i = 0; i < width * height; i++) setPixel(i % width, i / width, color);
    }

    private int offset(int x, int y) {
        if (recycled) throw new IllegalStateException("The bitmap has been recycled.");
        if (config != Config.ARGB_8888) throw new UnsupportedOperationException("Colours need ARGB_8888 on a desktop.");
        if (x < 0 || x >= width || y < 0 || y >= height) throw new IllegalArgumentException("There is no such pixel.");
        return 4 * (y * width + x);
    }
}
