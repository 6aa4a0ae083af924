package androidx.renderscript;

import android.content.res.Resources;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Locale;
import java.util.Objects;

/**
 * The base of the generated ScriptC_ classes. Each constructor loads the script's library, librsbuild.NAME.so.
 *
 * <p>A class calls its script by slot number, so a library that was built from anything else would be called wrongly.
 * A class of rsbuild's therefore brings a signature of the script's exports, and one of llvm-rs-cc's brings bitcode,
 * which the library must have been built from. If they differ, the constructor throws.
 */
public class ScriptC extends Script {
    private static final int LONG_POINTER = 8; // bytes
    private static final int CHUNK = 8192; // bytes read at a time

    /** For the classes that rsbuild generates. */
    protected ScriptC(RenderScript rs, String name, String signature) {
        super(instantiate(rs, name, Objects.requireNonNull(signature)), rs);
    }

    /** For the classes that llvm-rs-cc generated for API 21 and later. */
    protected ScriptC(RenderScript rs, String name, byte[] bitcode32, byte[] bitcode64) {
        super(instantiate(rs, name, hash(RenderScript.getPointerSize() == LONG_POINTER ? bitcode64 : bitcode32)), rs);
    }

    /** For the classes that llvm-rs-cc generated for earlier levels, whose bitcode is a raw resource. */
    protected ScriptC(RenderScript rs, Resources resources, int resource) {
        super(instantiate(rs, resources.getResourceEntryName(resource), hash(read(resources, resource))), rs);
    }

    protected ScriptC(int id, RenderScript rs) {
        super(id, rs);
    }

    protected ScriptC(long id, RenderScript rs) {
        super((int) id, rs);
    }

    static int instantiate(RenderScript rs, String name, String identity) {
        rs.validate();
        String script = name.toLowerCase(Locale.ROOT);
        RenderScript.loadLibrary("rsbuild." + script);
        return Native.newScript(script, identity, rs.tag, rs.isDebug);
    }

    /** The SHA-1 in hex. */
    private static String hash(byte[] bitcode) {
        if (bitcode == null || bitcode.length == 0) {
            throw new RSRuntimeException("This class's bitcode is empty, so nothing shows that its slots are the "
                    + "library's. Keep the bitcode, or use the class that rsbuild generates from the script's source.");
        }
        try {
            return String.format("%040x", new BigInteger(1, MessageDigest.getInstance("SHA-1").digest(bitcode)));
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError(e); // every Java has it
        }
    }

    private static byte[] read(Resources resources, int resource) {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        try (InputStream stream = resources.openRawResource(resource)) {
            byte[] chunk = new byte[CHUNK];
            for (int count = stream.read(chunk); count >= 0; count = stream.read(chunk)) {
                content.write(chunk, 0, count);
            }
        } catch (IOException e) {
            throw new Resources.NotFoundException("Cannot read the script's resource: " + e.getMessage());
        }
        return content.toByteArray();
    }
}
