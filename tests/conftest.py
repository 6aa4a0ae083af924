"""Fixtures for every area's tests."""

import os

import pytest

from tests.support.places import FLAVORS, TARGETS


@pytest.fixture(scope="session", autouse=True)
def library_cache(tmp_path_factory):
    """One cache of built libraries for the whole run, shared by xdist's workers, unless RSBUILD_CACHE names another."""
    base = tmp_path_factory.getbasetemp()
    os.environ.setdefault(
        "RSBUILD_CACHE", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
    )


@pytest.fixture(params=TARGETS)
def target(request):
    """The name of each target in turn."""
    return request.param


@pytest.fixture(params=FLAVORS)
def flavor(request):
    return request.param
