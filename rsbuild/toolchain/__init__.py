"""The outside tools: LLVM, the linker, the C compiler, and the processes that they run in."""
