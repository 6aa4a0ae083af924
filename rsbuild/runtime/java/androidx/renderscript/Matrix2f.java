package androidx.renderscript;

/** A script's rs_matrix2x2. Angles are in degrees. */
public class Matrix2f {
    // GENERATED: matrix of 2

    public void loadRotate(float degrees) {
        Matrices.loadPlaneRotation(values, SIZE, degrees);
    }

    public void loadScale(float x, float y) {
        Matrices.loadDiagonal(values, SIZE, x, y);
    }
}
