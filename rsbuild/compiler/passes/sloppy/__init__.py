"""Gives one meaning, that of an arm64 processor, to what scripts do although C leaves it undefined.

This runs on the script's own code, before any optimiser sees it and before we add code of our own, whose promises
are true. What it adds is ordinary IR, so LLVM removes each guard that a value's range makes idle.
"""
