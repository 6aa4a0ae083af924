"""Cuts a failing kernel down, until it would pass without any one of its statements."""

import tempfile
from dataclasses import replace
from itertools import islice

from pycparser import CParser
from pycparser import c_ast as c
from pycparser.c_generator import CGenerator

from tests.support.c_model.datatypes import FORMATS, STRUCTS, VECTORS
from tests.support.c_model.native import is_valid
from tests.support.random_kernels.judging import FAULT_OF_MODEL, Trial
from tests.support.random_kernels.runners import model_text

AT_ONCE = 12  # candidates to a script
_TYPEDEFS = "".join(
    f"typedef int {name};"
    for name in (*FORMATS, *VECTORS, *STRUCTS, "rs_allocation", "bool", "ulong", "uint32_t", "int32_t")
    if name not in ("_Bool", "char", "short", "int", "float", "double")
)


def _statement_lists(node):
    for statements in (getattr(node, "block_items", None), getattr(node, "stmts", None)):
        if statements:
            yield statements
    for child in node:
        yield from _statement_lists(child)


def _replacements(statement):
    """A result must stay, and so must what a jump may lead to."""
    if not isinstance(statement, c.Return | c.Label | c.Case | c.Default):
        yield []
    if isinstance(statement, c.If):
        yield from ([branch] for branch in (statement.iftrue, statement.iffalse) if branch)


def _smaller(kernel):
    """Each kernel that one cut gives, the shortest first."""
    body, found = CParser().parse(_TYPEDEFS + kernel.function("kernel")).ext[-1].body, []
    for statements in _statement_lists(body):
        whole = statements[:]
        for n, statement in enumerate(whole):
            for replacement in _replacements(statement):
                statements[:] = whole[:n] + replacement + whole[n + 1 :]
                found.append(replace(kernel, body=CGenerator(reduce_parentheses=True).visit(body)))
        statements[:] = whole
    return sorted(found, key=lambda candidate: len(candidate.body))


def _first_failing(candidates, setting, target):
    """A cut may have taken a variable's declaration, or what kept an index in bounds."""
    valid = (kernel for kernel in candidates if is_valid(model_text({"k": kernel}, setting.width)))
    while batch := list(islice(valid, AT_ONCE)):
        with tempfile.TemporaryDirectory() as folder:
            failures = Trial(batch, setting, folder).failures(target)
        for index, failure in sorted(failures.items()):
            if not failure.startswith(FAULT_OF_MODEL):
                return batch[index], failure
    return None


def shrink(kernel, failure, setting, target):
    """The smallest kernel found, and what is wrong with it."""
    while smaller := _first_failing(_smaller(kernel), setting, target):
        kernel, failure = smaller
    return kernel, failure
