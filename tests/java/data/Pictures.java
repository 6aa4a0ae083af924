import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import android.graphics.ImageFormat;
import android.media.Image;
import android.view.Surface;
import androidx.renderscript.*;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import javax.imageio.ImageIO;

/** Bitmaps, camera frames and surfaces. */
public class Pictures extends Cases {
    static final int OPAQUE = 0xff000000;

    static Bitmap picture(int width, int height) {
        int[] colors = ramp(width * height);
        for (int i = 0; i < colors.length; i++) colors[i] |= OPAQUE;
        return Bitmap.createBitmap(colors, width, height, Bitmap.Config.ARGB_8888);
    }

    static ByteBuffer direct(int... values) {
        ByteBuffer buffer = ByteBuffer.allocateDirect(values.length);
        buffer.duplicate().put(bytes(values));
        return buffer;
    }

    public static void pixelsAreSharedAtAnyWidth() {
        for (int width = 1; width < 6; width++) {
            Bitmap bitmap = picture(width, 2);
            Allocation shared = Allocation.createFromBitmap(rs, bitmap);
            shared.copy2DRangeFrom(width - 1, 1, 1, 1, bytes(1, 2, 3, 255));
            same(0xff010203, bitmap.getPixel(width - 1, 1));
            shared.copyTo(bitmap);
            same(OPAQUE | 1, bitmap.getPixel(0, 0));
        }
    }

    public static void aGreyFileKeepsItsValuesAndHasNoAlpha() throws IOException {
        BufferedImage grey = new BufferedImage(1, 1, BufferedImage.TYPE_BYTE_GRAY);
        grey.getRaster().setSample(0, 0, 0, 0x40);
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        ImageIO.write(grey, "png", file);
        Bitmap decoded = BitmapFactory.decodeStream(new ByteArrayInputStream(file.toByteArray()));
        same(0xff404040, decoded.getPixel(0, 0));
        Bitmap copy = decoded.copy(Bitmap.Config.ARGB_8888, true);
        copy.setPixel(0, 0, 0x10203040); // which is therefore not premultiplied
        byte[] cell = new byte[4];
        Allocation.createFromBitmap(rs, copy).copyTo(cell);
        same(bytes(0x20, 0x30, 0x40, 0x10), cell);
    }

    public static void withoutSharingTheyAreCopied() {
        Bitmap bitmap = picture(3, 2);
        Allocation copy = Allocation.createFromBitmap(rs, bitmap, Allocation.MipmapControl.MIPMAP_NONE, Allocation.USAGE_SCRIPT);
        bitmap.eraseColor(0);
        copy.copy2DRangeFrom(2, 1, picture(1, 1));
        copy.copyTo(bitmap);
        same(new int[] {OPAQUE | 5, OPAQUE | 1}, new int[] {bitmap.getPixel(1, 1), bitmap.getPixel(2, 1)});
    }

    public static void unsuitableBitmapsAreRefused() {
        Bitmap bitmap = picture(3, 2);
        Allocation shared = Allocation.createFromBitmap(rs, bitmap);
        refused(RSIllegalArgumentException.class, () -> shared.copyTo(picture(2, 3)));
        refused(RSIllegalArgumentException.class, () -> shared.copyFrom(Bitmap.createBitmap(3, 2, Bitmap.Config.RGB_565)));
        bitmap.recycle();
        refused(RSInvalidStateException.class, () -> shared.copyTo(new byte[24]));
        refused(RSInvalidStateException.class, () -> Allocation.createFromBitmap(rs, bitmap));
        shared.destroy();
    }

    public static void aStripGivesSixFaces() {
        AllocationAdapter face = AllocationAdapter.create2D(rs, Allocation.createCubemapFromBitmap(rs, picture(12, 2)));
        face.setFace(Type.CubemapFace.NEGATIVE_Y);
        Bitmap seen = picture(2, 2);
        face.copyTo(seen);
        same(new int[] {OPAQUE | 7, OPAQUE | 20}, new int[] {seen.getPixel(0, 0), seen.getPixel(1, 1)});
    }

    static Allocation frame(int format, int usage) {
        return Allocation.createTyped(rs, new Type.Builder(rs, Element.YUV(rs)).setX(4).setY(2).setYuvFormat(format).create(), usage);
    }

    static byte[] read(Allocation allocation) {
        byte[] cells = new byte[allocation.getBytesSize()];
        allocation.copyTo(cells);
        return cells;
    }

    public static void aFrameIsCopiedWithItsChroma() {
        for (int format : new int[] {ImageFormat.NV21, ImageFormat.YV12, ImageFormat.YUV_420_888}) {
            Allocation first = frame(format, Allocation.USAGE_SCRIPT), second = frame(format, Allocation.USAGE_SCRIPT);
            first.copyFrom(bytes(ramp(12)));
            second.copyFrom(first);
            same(bytes(ramp(12)), read(second));
        }
    }

    public static void anArrayOfYv12HasUBeforeV() {
        Allocation frame = frame(ImageFormat.YV12, Allocation.USAGE_SCRIPT);
        frame.copyFromPlanes(direct(ramp(8)), 4, direct(9, 10), direct(11, 12), 2, 1);
        same(bytes(ramp(12)), read(frame));
    }

    public static void planesStartAtTheirPositions() {
        Allocation frame = frame(ImageFormat.NV21, Allocation.USAGE_SCRIPT);
        ByteBuffer v = direct(9, 10, 11, 12), u = v.duplicate();
        u.get();
        frame.copyFromPlanes(ByteBuffer.wrap(bytes(1, 2, 3, 4, 0, 5, 6, 7, 8)), 5, u, v, 4, 2);
        same(bytes(ramp(12)), read(frame));
        refused(RSIllegalArgumentException.class, () -> frame.copyFromPlanes(direct(1, 2), 4, u, v, 4, 2));
    }

    public static void aCameraSendsFrames() throws InterruptedException {
        Allocation frame = frame(ImageFormat.NV21, Allocation.USAGE_SCRIPT | Allocation.USAGE_IO_INPUT);
        Semaphore received = new Semaphore(0);
        frame.setOnBufferAvailableListener(allocation -> {
            allocation.ioReceive();
            received.release();
        });
        Image image = new Image(4, 2, new Image.Plane(direct(ramp(8)), 4, 1), new Image.Plane(direct(10, 12), 2, 1),
                new Image.Plane(direct(9, 11), 2, 1));
        frame.getSurface().post(image);
        same(true, received.tryAcquire(60, TimeUnit.SECONDS));
        refused(IllegalStateException.class, image::getPlanes); // it was given back
        frame.ioReceive();
        same(bytes(ramp(12)), read(frame));
        frame.destroy();
    }

    public static void aPictureGoesFromSurfaceToSurface() {
        Type type = Type.createXY(rs, Element.RGBA_8888(rs), 1, 2);
        Allocation in = Allocation.createTyped(rs, type, Allocation.USAGE_IO_INPUT);
        Allocation out = Allocation.createTyped(rs, type, Allocation.USAGE_IO_OUTPUT);
        Bitmap screen = picture(1, 2);
        in.getSurface().post(new Image(1, 2, new Image.Plane(direct(1, 2, 3, 255, 0, 0, 0, 0, 4, 5, 6, 255), 8, 4)));
        in.ioReceive();
        out.copyFrom(in);
        out.setSurface(new Surface(screen));
        out.ioSend();
        same(0xff040506, screen.getPixel(0, 1));
        refused(RSIllegalArgumentException.class, in::ioSend);
        refused(RSInvalidStateException.class, out::getSurface);
    }
}
