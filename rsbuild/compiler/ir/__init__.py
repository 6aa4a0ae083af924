"""The one editable model of LLVM IR that every pass shares. It needs no LLVM."""
