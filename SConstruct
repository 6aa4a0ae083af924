# Builds RenderScript and OpenCL bitcode into checked, vectorised libraries.
#
#   scons target=armv7-neon                      the bundled examples
#   scons target=arm64,x86_64 src=DIR out=DIR    your own bitcode
#   scons target=all src=DIR out=DIR jniLibs     a folder for Gradle
#   scons -h                                     every variable and target
#
# To use the builders in a project of your own, see docs/scons.md.

from rsbuild.scons.project import build

build()
