"""Renderings of a `Result`: each format's module has `render`."""
