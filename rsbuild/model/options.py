"""The choices that shape a script's object code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    vectorize: bool = True
    global_tables: bool = False  # emit .rs.global_*, which debuggers read
    debug_checks: bool = True  # with flavor=java, add the checked copy that a debug context runs
