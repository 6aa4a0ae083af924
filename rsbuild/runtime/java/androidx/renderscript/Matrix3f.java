package androidx.renderscript;

/** A script's rs_matrix3x3. Angles are in degrees. */
public class Matrix3f {
    // GENERATED: matrix of 3

    public void loadRotate(float degrees) {
        Matrices.loadPlaneRotation(values, SIZE, degrees);
    }

    /** The axis must have length 1. */
    public void loadRotate(float degrees, float x, float y, float z) {
        Matrices.loadRotation(values, SIZE, degrees, x, y, z);
    }

    public void loadScale(float x, float y) {
        Matrices.loadDiagonal(values, SIZE, x, y);
    }

    public void loadScale(float x, float y, float z) {
        Matrices.loadDiagonal(values, SIZE, x, y, z);
    }

    public void loadTranslate(float x, float y) {
        loadIdentity();
        set(2, 0, x);
        set(2, 1, y);
    }
}
