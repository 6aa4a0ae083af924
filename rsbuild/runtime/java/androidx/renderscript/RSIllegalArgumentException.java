package androidx.renderscript;

/** An argument does not suit the call, such as an allocation of the wrong element or size. */
public class RSIllegalArgumentException extends RSRuntimeException {
    private static final long serialVersionUID = 1L;

    public RSIllegalArgumentException(String message) {
        super(message);
    }
}
