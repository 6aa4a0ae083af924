package androidx.renderscript;

/** Looks each colour up in a cube, between whose cells it interpolates. Alpha passes unchanged. */
public class ScriptIntrinsic3DLUT extends ScriptIntrinsic {
    private ScriptIntrinsic3DLUT(RenderScript rs) {
        super(rs);
    }

    public static ScriptIntrinsic3DLUT create(RenderScript rs, Element element) {
        requireRgba(element);
        return new ScriptIntrinsic3DLUT(rs);
    }

    /** Its x, y and z are red, green and blue. */
    public void setLUT(Allocation cube) {
        requireRgba(elementOf(cube));
        require(cube.getType().getZ() > 0, "The table must have three dimensions.");
        keep(cube);
    }

    public void forEach(Allocation in, Allocation out) {
        launch(0, in, out, null);
    }

    public void forEach(Allocation in, Allocation out, Script.LaunchOptions options) {
        launch(0, in, out, options);
    }

    public Script.KernelID getKernelID() {
        return kernel(0, READS | WRITES);
    }

    @Override
    void launch(int slot, Allocation in, Allocation out, LaunchOptions options) {
        Allocation cube = setting.get("There is no table. Call setLUT first.");
        new Call(Operation.LUT_3D, in, out, options).add(cube).run();
    }
}
