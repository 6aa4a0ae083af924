"""Runs an Android library's real code on Unicorn, with a loader and a libc of our own, on one thread."""
