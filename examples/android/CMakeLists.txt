cmake_minimum_required(VERSION 3.22)
project(effects C)

# The out= folder of: rsbuild build target=all flavor=standalone jniLibs
set(RSBUILD_OUT "${CMAKE_CURRENT_SOURCE_DIR}/../../build" CACHE PATH "Where rsbuild wrote its libraries")

# Gradle packages an IMPORTED library by itself, and would refuse a second copy from a jniLibs folder.
add_library(sepia_fade SHARED IMPORTED)
set_target_properties(sepia_fade PROPERTIES
    IMPORTED_LOCATION "${RSBUILD_OUT}/jniLibs/${ANDROID_ABI}/libsepia_fade.so"
    INTERFACE_INCLUDE_DIRECTORIES "${RSBUILD_OUT}/include")

add_library(effects SHARED effects.c)
target_link_libraries(effects PRIVATE sepia_fade jnigraphics)
