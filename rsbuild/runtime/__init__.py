"""The C sources that ship inside libraries: the runtime in `c`, and the helpers that LLVM calls in `helpers`."""
