"""The sources that ship inside libraries: the runtime in `c`, LLVM's `helpers`, and the `intrinsics`."""
