"""Renderings of a `Result`: each format's module has `render`."""

from pathlib import Path

SCHEMA = Path(__file__).with_name("report.schema.json")
