package androidx.renderscript;

/** The runtime could not do what was asked, for example because memory ran out. */
public class RSDriverException extends RSRuntimeException {
    private static final long serialVersionUID = 1L;

    public RSDriverException(String message) {
        super(message);
    }
}
