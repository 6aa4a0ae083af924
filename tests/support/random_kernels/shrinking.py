"""Cuts a failing kernel down, until it would pass without any one of its statements."""

import tempfile
from dataclasses import replace

from pycparser import c_ast as c
from pycparser.c_generator import CGenerator

from tests.support.c_model.statements import parse
from tests.support.random_kernels.judging import Trial, model_of

AT_ONCE = 12  # candidates to a script


def _statement_lists(node):
    for statements in (getattr(node, "block_items", None), getattr(node, "stmts", None)):
        if statements:
            yield statements
    for child in node:
        yield from _statement_lists(child)


def _replacements(statement):
    """A result must stay, and the model cannot tell that a `goto` has lost its label."""
    if not isinstance(statement, c.Return | c.Label | c.Case | c.Default):
        yield []
    if isinstance(statement, c.If):
        yield from ([branch] for branch in (statement.iftrue, statement.iffalse) if branch)


def _smaller(kernel):
    """Each kernel that one cut gives, the shortest first."""
    body, found = parse(kernel.function("kernel"))[0].body, []
    for statements in _statement_lists(body):
        whole = statements[:]
        for n, statement in enumerate(whole):
            for replacement in _replacements(statement):
                statements[:] = whole[:n] + replacement + whole[n + 1 :]
                found.append(replace(kernel, body=CGenerator(reduce_parentheses=True).visit(body)))
        statements[:] = whole
    return sorted(filter(_is_valid, found), key=lambda candidate: len(candidate.body))


def _is_valid(kernel):
    try:
        model_of(kernel)
    except KeyError:  # it uses a variable whose declaration was cut
        return False
    return True


def _first_failing(candidates, setting, target):
    for start in range(0, len(candidates), AT_ONCE):
        with tempfile.TemporaryDirectory() as folder:
            failures = Trial(candidates[start : start + AT_ONCE], setting, folder).failures(target)
        if failures:
            return candidates[start + min(failures)], failures[min(failures)]
    return None


def shrink(kernel, failure, setting, target):
    """The smallest kernel found, and what is wrong with it."""
    while smaller := _first_failing(_smaller(kernel), setting, target):
        kernel, failure = smaller
    return kernel, failure
