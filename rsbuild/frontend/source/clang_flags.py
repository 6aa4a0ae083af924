"""The options of `clang -cc1` that RenderScript and OpenCL C have in common."""

from rsbuild.frontend.source.diagnostics import WARNING_FLAGS

ALWAYS = ("-cc1", "-nostdsysteminc", "-nobuiltininc", "-ferror-limit", "50", "-fno-caret-diagnostics")
PARSE = (
    "-fgnu89-inline",  # so that a function marked `inline` alone is still defined
    "-fno-diagnostics-use-presumed-location",  # `TranslationUnit` leads from a place back to the author's line
    *WARNING_FLAGS,
)
EMIT = (
    *("-emit-llvm", "-o", "-", "-w", "-discard-value-names"),
    *("-O2", "-disable-llvm-passes"),  # fit for optimising, which must wait until sloppy C has its meaning
    *("-disable-lifetime-markers", "-no-enable-noundef-analysis", "-fno-finite-loops"),
    *("-debug-info-kind=line-tables-only", "-fdebug-compilation-dir=."),
)
