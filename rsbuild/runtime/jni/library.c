/* librsbuild.so: the runtime that every standalone library has, serving all the scripts of a process, and its JNI. */

#define C_API static __attribute__((unused)) /* so no time goes into compiling what the linker would drop */
#include "../c/runtime.c"

#include "jni.h"
#include "natives.h"

#include "windows.c"
#include "ids.c"
#include "holdings.c"
#include "rings.c"
#include "borrowed.c"
#include "calls.c"
#include "lifetimes.c"

#include "make.c"
#include "cells.c"
#include "mipmaps.c"
#include "surfaces.c"
#include "messages.c"
#include "checks.c"
#include "scripts.c"
#include "launches.c"
#include "time_zones.c"

static const struct extension JAVA = {take_as_suspect, note_handle, forget_handle_places, exchange_with_surface};
