"""Checks of Android libraries and packages. `gate` is the build's way in, and `survey` the command's."""
