"""One kernel with its files and set-up, as `rsbuild run` and `rsbuild verify` describe it."""
