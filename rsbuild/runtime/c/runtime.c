/* The whole runtime as one object, so that only its entry points have names that could clash with a script's. */

/* This object follows the script's in the link, so these mark the end of the script's variables. */
__asm__(
    ".pushsection .data\n"
    ".globl rsbuild_data_end\n"
    "rsbuild_data_end: .byte 0\n"
    ".section .bss\n"
    ".globl rsbuild_bss_end\n"
    "rsbuild_bss_end: .zero 1\n"
    ".popsection");

#include "runtime.h"

#include "pool.c"
#include "turns.c"
#include "frames.c"
#include "handles.c"
#include "objects.c"
#include "regions.c"
#include "descriptions.c"
#include "instances.c"
#include "values.c"
#include "launch.c"
#include "groups.c"

#include "script_launches.c"
#include "script_objects.c"
#include "services.c"
#include "debug.c"
#include "print.c"
#include "matrices.c"
#include "forwarders.c"
