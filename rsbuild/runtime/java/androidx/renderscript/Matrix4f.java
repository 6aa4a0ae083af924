package androidx.renderscript;

/** A script's rs_matrix4x4. Angles are in degrees, and projections are OpenGL's. */
public class Matrix4f {
    // GENERATED: matrix of 4

    /** Puts it in the upper left corner of an identity. */
    public void load(Matrix3f source) {
        loadIdentity();
        for (int column = 0; column < 3; column++) {
            setColumn(column, source.get(column, 0), source.get(column, 1), source.get(column, 2), 0);
        }
    }

    /** The axis must have length 1. */
    public void loadRotate(float degrees, float x, float y, float z) {
        Matrices.loadRotation(values, SIZE, degrees, x, y, z);
    }

    public void loadScale(float x, float y, float z) {
        Matrices.loadDiagonal(values, SIZE, x, y, z);
    }

    public void loadTranslate(float x, float y, float z) {
        loadIdentity();
        setColumn(3, x, y, z, 1);
    }

    public void loadOrtho(float left, float right, float bottom, float top, float near, float far) {
        float width = right - left;
        float height = top - bottom;
        float depth = far - near;
        loadScale(2 / width, 2 / height, -2 / depth);
        setColumn(3, -(right + left) / width, -(top + bottom) / height, -(far + near) / depth, 1);
    }

    /** For a window's pixels, counted from its top left corner. */
    public void loadOrthoWindow(int width, int height) {
        loadOrtho(0, width, height, 0, -1, 1);
    }

    public void loadFrustum(float left, float right, float bottom, float top, float near, float far) {
        float width = right - left;
        float height = top - bottom;
        float depth = far - near;
        loadScale(2 * near / width, 2 * near / height, 1);
        setColumn(2, (right + left) / width, (top + bottom) / height, -(far + near) / depth, -1);
        setColumn(3, 0, 0, -2 * far * near / depth, 0);
    }

    public void loadPerspective(float verticalDegrees, float aspect, float near, float far) {
        float halfHeight = near * (float) Math.tan((float) Math.toRadians(verticalDegrees / 2));
        loadFrustum(-halfHeight * aspect, halfHeight * aspect, -halfHeight, halfHeight, near, far);
    }

    /** A perspective in which the window's shorter side spans -1 to 1 at Z = 0. */
    public void loadProjectionNormalized(int width, int height) {
        float shorter = Math.min(width, height);
        loadFrustum(-width / shorter, width / shorter, -height / shorter, height / shorter, 1, 100);
        rotate(180, 0, 1, 0);
        scale(-2, 2, 1);
        translate(0, 0, 2);
    }

    /** Returns false, and changes nothing, if there is no inverse. */
    public boolean inverse() {
        return Matrices.invert(values, SIZE);
    }

    /** Returns false, and changes nothing, if there is no inverse. */
    public boolean inverseTranspose() {
        if (!inverse()) return false;
        transpose();
        return true;
    }

    private void setColumn(int column, float... entries) {
        System.arraycopy(entries, 0, values, column * SIZE, SIZE);
    }
}
