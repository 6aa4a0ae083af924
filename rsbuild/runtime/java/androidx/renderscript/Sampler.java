package androidx.renderscript;

import java.util.Arrays;
import java.util.List;

/** How rsSample reads between an allocation's cells, and beyond its edges. */
public class Sampler extends BaseObj {
    /** The filters, and the ways to wrap. */
    public enum Value {
        // GENERATED: sampler values

        final int number;

        Value(int number) {
            this.number = number;
        }

        boolean wraps() {
            return this == WRAP || this == CLAMP || this == MIRRORED_REPEAT;
        }
    }

    private final Value minification;
    private final Value magnification;
    private final Value wrapS;
    private final Value wrapT;
    private final float anisotropy;

    private Sampler(int id, Builder settings) {
        super(id, settings.rs);
        minification = settings.minification;
        magnification = settings.magnification;
        wrapS = settings.wrapS;
        wrapT = settings.wrapT;
        anisotropy = settings.anisotropy;
    }

    /** The context's one copy, made again if it was destroyed. */
    private static Sampler predefined(RenderScript rs, String name, Value wrap, Value filter) {
        synchronized (rs.interned) {
            BaseObj known = rs.interned.get(name);
            if (known == null || known.isDestroyed()) {
                Builder builder = new Builder(rs);
                builder.setMinification(filter);
                builder.setMagnification(filter == Value.NEAREST ? Value.NEAREST : Value.LINEAR);
                builder.setWrapS(wrap);
                builder.setWrapT(wrap);
                known = builder.create();
                rs.interned.put(name, known);
            }
            return (Sampler) known;
        }
    }

    // GENERATED: predefined samplers

    public Value getMinification() {
        return minification;
    }

    public Value getMagnification() {
        return magnification;
    }

    public Value getWrapS() {
        return wrapS;
    }

    public Value getWrapT() {
        return wrapT;
    }

    public float getAnisotropy() {
        return anisotropy;
    }

    private List<Object> identity() {
        return Arrays.<Object>asList(minification, magnification, wrapS, wrapT, anisotropy);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Sampler && identity().equals(((Sampler) other).identity());
    }

    @Override
    public int hashCode() {
        return identity().hashCode();
    }

    /** Builds a sampler. It starts with NEAREST and WRAP. */
    public static class Builder {
        private final RenderScript rs;
        private Value minification = Value.NEAREST;
        private Value magnification = Value.NEAREST;
        private Value wrapS = Value.WRAP;
        private Value wrapT = Value.WRAP;
        private float anisotropy = 1;

        public Builder(RenderScript rs) {
            this.rs = rs;
        }

        public void setMinification(Value value) {
            require(value != null && !value.wraps(), value + " is no filter.");
            minification = value;
        }

        public void setMagnification(Value value) {
            require(value == Value.NEAREST || value == Value.LINEAR, "Magnification is NEAREST or LINEAR.");
            magnification = value;
        }

        public void setWrapS(Value value) {
            wrapS = wrapMode(value);
        }

        public void setWrapT(Value value) {
            wrapT = wrapMode(value);
        }

        public void setAnisotropy(float value) {
            require(value >= 0, "Anisotropy is at least 0, not " + value + ".");
            anisotropy = value;
        }

        private static Value wrapMode(Value value) {
            require(value != null && value.wraps(), value + " is no way to wrap.");
            return value;
        }

        /** Here RenderScript throws Java's exception, not its own. */
        private static void require(boolean condition, String message) {
            if (!condition) throw new IllegalArgumentException(message);
        }

        public Sampler create() {
            rs.validate();
            int id = Native.newSampler(minification.number, magnification.number,
                    wrapS.number, wrapT.number, Value.WRAP.number, anisotropy);
            return new Sampler(id, this);
        }
    }
}
