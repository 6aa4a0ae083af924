/* librsbuild.so: the runtime that every standalone library has, serving all the scripts of a process, and its JNI. */

#include "../c/runtime.c"

#include "jni.h"
#include "natives.h"

#include "windows.c"
#include "ids.c"
#include "borrowed.c"
#include "calls.c"

#include "make.c"
#include "cells.c"
#include "pictures.c"
#include "messages.c"
#include "orphans.c"
#include "scripts.c"
#include "launches.c"
#include "time_zones.c"
