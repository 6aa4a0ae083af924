"""Patterns that other statements would hide, as their mechanisms apply only to simple kernels."""

from tests.support.random_kernels.registry import pattern


@pattern
def on_pixels(writer):
    return writer.pixel_statement()


@pattern
def with_choices(writer):
    return writer.choice_statement()
