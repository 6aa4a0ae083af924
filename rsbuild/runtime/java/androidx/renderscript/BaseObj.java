package androidx.renderscript;

/**
 * Anything that belongs to a context. Its native part is freed by {@link #destroy}, or else some time after the object
 * has become unreachable. A script that still uses that part keeps it alive either way.
 */
public class BaseObj {
    final RenderScript rs;
    private final int id;
    private final Reaper.Claim claim;
    private volatile boolean destroyed;
    private volatile boolean used;
    private String name;

    /** Takes over the reference that the runtime made for {@code id}. An object with no native part has id 0. */
    BaseObj(int id, RenderScript rs) {
        this.rs = rs;
        this.id = id;
        claim = id == 0 ? null : Reaper.watch(this, id, rs.tag);
    }

    /** What the runtime calls this object. Follow the native call that is given it with {@link #keepAlive}. */
    int id() {
        rs.validate();
        if (destroyed) {
            throw new RSInvalidStateException("This " + getClass().getSimpleName() + " has been destroyed.");
        }
        return id;
    }

    /**
     * Keeps the object reachable up to this point. Otherwise the collector could see it as dead, and have it freed,
     * between the reading of its id and the call that uses that.
     */
    final void keepAlive() {
        used = true;
    }

    final boolean isDestroyed() {
        return destroyed;
    }

    /** Frees the object now. It cannot be used afterwards, nor destroyed again. */
    public void destroy() {
        synchronized (this) {
            if (destroyed) {
                throw new RSInvalidStateException("This " + getClass().getSimpleName() + " is already destroyed.");
            }
            destroyed = true;
        }
        if (claim != null) {
            claim.release();
        }
    }

    /** Names the object, once. */
    public synchronized void setName(String name) {
        if (name == null || name.isEmpty()) {
            throw new RSIllegalArgumentException("A name cannot be null or empty.");
        }
        if (this.name != null) {
            throw new RSIllegalArgumentException("This object is already named " + this.name + ".");
        }
        this.name = name;
    }

    public synchronized String getName() {
        return name;
    }

    /** Two objects are equal if they stand for one native object. */
    @Override
    public boolean equals(Object other) {
        boolean isAlike = other != null && getClass() == other.getClass();
        return this == other || (isAlike && id != 0 && id == ((BaseObj) other).id);
    }

    @Override
    public int hashCode() {
        return id != 0 ? id : System.identityHashCode(this);
    }
}
