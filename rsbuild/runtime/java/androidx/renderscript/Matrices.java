package androidx.renderscript;

import java.util.Arrays;

/** Arithmetic on square matrices of any size, stored column after column. */
final class Matrices {
    private static final double SINGULAR = 1e-6; // RenderScript inverts no matrix with a smaller determinant

    private Matrices() {}

    /** Makes it a diagonal matrix that starts with these values, and goes on with ones. */
    static void loadDiagonal(float[] matrix, int size, float... values) {
        Arrays.fill(matrix, 0);
        for (int i = 0; i < size; i++) matrix[i * size + i] = i < values.length ? values[i] : 1;
    }

    /** The result may be one of the factors. */
    static void loadProduct(float[] result, int size, float[] left, float[] right) {
        float[] product = new float[size * size];
        for (int column = 0; column < size; column++) {
            for (int row = 0; row < size; row++) {
                for (int k = 0; k < size; k++) {
                    product[column * size + row] += left[k * size + row] * right[column * size + k];
                }
            }
        }
        System.arraycopy(product, 0, result, 0, product.length);
    }

    static void transpose(float[] matrix, int size) {
        float[] old = matrix.clone();
        for (int i = 0; i < old.length; i++) matrix[i] = old[i % size * size + i / size];
    }

    /** Rodrigues' formula, for an axis of length 1. As in RenderScript's Java, another axis is not scaled to that. */
    static void loadRotation(float[] matrix, int size, float degrees, float... axis) {
        float radians = degrees * (float) (Math.PI / 180);
        float cos = (float) Math.cos(radians);
        float sin = (float) Math.sin(radians);
        loadDiagonal(matrix, size);
        for (int i = 0; i < 3; i++) {
            int j = (i + 1) % 3;
            int k = (i + 2) % 3;
            float along = axis[i] * axis[j] * (1 - cos);
            matrix[i * size + i] = axis[i] * axis[i] * (1 - cos) + cos;
            matrix[i * size + j] = along + axis[k] * sin;
            matrix[j * size + i] = along - axis[k] * sin;
        }
    }

    /** In the plane, RenderScript turns the other way than it does about the Z axis. */
    static void loadPlaneRotation(float[] matrix, int size, float degrees) {
        float[] aboutZ = new float[9];
        loadRotation(aboutZ, 3, degrees, 0, 0, -1);
        loadDiagonal(matrix, size);
        System.arraycopy(aboutZ, 0, matrix, 0, 2);
        System.arraycopy(aboutZ, 3, matrix, size, 2);
    }

    /** By Cramer's rule. Returns false, and leaves the matrix alone, if it has no inverse. */
    static boolean invert(float[] matrix, int size) {
        double determinant = determinant(matrix, size);
        if (Math.abs(determinant) < SINGULAR) return false;
        float[] old = matrix.clone();
        for (int column = 0; column < size; column++) {
            for (int row = 0; row < size; row++) {
                matrix[row * size + column] = (float) (cofactor(old, size, column, row) / determinant);
            }
        }
        return true;
    }

    private static double determinant(float[] matrix, int size) {
        if (size == 1) return matrix[0];
        double sum = 0;
        for (int row = 0; row < size; row++) sum += matrix[row] * cofactor(matrix, size, 0, row);
        return sum;
    }

    private static double cofactor(float[] matrix, int size, int column, int row) {
        float[] minor = new float[(size - 1) * (size - 1)];
        int filled = 0;
        for (int i = 0; i < matrix.length; i++) {
            if (i / size != column && i % size != row) minor[filled++] = matrix[i];
        }
        return ((column + row) % 2 == 0 ? 1 : -1) * determinant(minor, size - 1);
    }
}
