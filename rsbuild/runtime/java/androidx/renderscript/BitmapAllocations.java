package androidx.renderscript;

import static androidx.renderscript.Allocation.USAGE_IO_INPUT;
import static androidx.renderscript.Allocation.USAGE_IO_OUTPUT;
import static androidx.renderscript.Allocation.USAGE_SHARED;

import android.content.res.Resources;
import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import androidx.renderscript.Allocation.MipmapControl;

/** Makes pictures and cubemaps from bitmaps, for the factories of {@link Allocation}. */
final class BitmapAllocations {
    private static final int FACES = Type.CubemapFace.COUNT;

    private BitmapAllocations() {}

    static Allocation ofBitmap(RenderScript rs, Bitmap bitmap, MipmapControl mipmaps, int usage) {
        Allocation.checkUsage(usage);
        Bitmap source = Pixels.readable(bitmap);
        Type type = picture(rs, source, source.getWidth(), mipmaps).create();
        boolean canShare = mipmaps == MipmapControl.MIPMAP_NONE && bitmap.getConfig() == Bitmap.Config.ARGB_8888;
        if (canShare && (usage & USAGE_SHARED) != 0) {
            return new Allocation(Pixels.allocationOver(bitmap, type, usage), rs, type, usage, bitmap);
        }
        Allocation allocation = Allocation.createTyped(rs, type, mipmaps, usage);
        allocation.copyFrom(source);
        allocation.generateMipmaps();
        return allocation;
    }

    static Allocation ofResource(RenderScript rs, Resources resources, int id, MipmapControl mipmaps, int usage) {
        if ((usage & (USAGE_SHARED | USAGE_IO_INPUT | USAGE_IO_OUTPUT)) != 0) {
            throw new RSIllegalArgumentException("A resource can be neither shared nor used with a Surface.");
        }
        Bitmap bitmap = BitmapFactory.decodeResource(resources, id);
        if (bitmap == null) throw new RSIllegalArgumentException("Resource " + id + " is not a bitmap.");
        try {
            return ofBitmap(rs, bitmap, mipmaps, usage);
        } finally {
            bitmap.recycle();
        }
    }

    static Allocation ofStrip(RenderScript rs, Bitmap strip, MipmapControl mipmaps, int usage) {
        Bitmap source = Pixels.readable(strip);
        return cubemap(rs, new Bitmap[] {source, source, source, source, source, source}, FACES, mipmaps, usage);
    }

    static Allocation ofFaces(RenderScript rs, Bitmap[] faces, MipmapControl mipmaps, int usage) {
        for (int face = 0; face < FACES; face++) faces[face] = Pixels.readable(faces[face]);
        return cubemap(rs, faces, 1, mipmaps, usage);
    }

    private static Allocation cubemap(
            RenderScript rs, Bitmap[] faces, int facesPerBitmap, MipmapControl mipmaps, int usage) {
        int side = faces[0].getHeight();
        for (Bitmap bitmap : faces) {
            boolean fits = bitmap.getHeight() == side && bitmap.getWidth() == side * facesPerBitmap;
            if (!fits || Integer.bitCount(side) != 1) {
                throw new RSIllegalArgumentException("A cube's faces are equal squares, whose side is a power of two.");
            }
        }
        Type type = picture(rs, faces[0], side, mipmaps).setFaces(true).create();
        Allocation cube = Allocation.createTyped(rs, type, mipmaps, usage);
        for (int face = 0; face < FACES; face++) {
            Pixels.copyIn(cube, cube.extent.onFace(face), faces[face], face % facesPerBitmap * side);
        }
        cube.generateMipmaps();
        return cube;
    }

    private static Type.Builder picture(RenderScript rs, Bitmap bitmap, int width, MipmapControl mipmaps) {
        Type.Builder builder = new Type.Builder(rs, Pixels.elementOf(rs, bitmap));
        return builder.setX(width).setY(bitmap.getHeight()).setMipmaps(mipmaps == MipmapControl.MIPMAP_FULL);
    }
}
