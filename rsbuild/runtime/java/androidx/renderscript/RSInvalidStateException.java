package androidx.renderscript;

/** The call is not possible now, for example because its object has been destroyed. */
public class RSInvalidStateException extends RSRuntimeException {
    private static final long serialVersionUID = 1L;

    public RSInvalidStateException(String message) {
        super(message);
    }
}
