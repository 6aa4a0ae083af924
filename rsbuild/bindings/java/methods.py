"""Writes Java methods."""

from __future__ import annotations


def method(signature: str, *statements: str, doc: str = "") -> str:
    lines = [*([f"/** {doc} */"] if doc else []), f"{signature} {{", *(f"    {line}" for line in statements), "}"]
    return "".join(f"{line}\n" for line in lines)
