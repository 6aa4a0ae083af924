package androidx.renderscript;

/** The base of every exception that RenderScript throws. */
public class RSRuntimeException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public RSRuntimeException(String message) {
        super(message);
    }
}
