"""Fixtures for every area's tests."""

import os

import pytest

from rsbuild.toolchain.target_files import default_target
from tests.support.places import FLAVORS, TARGETS

NO_HOST = "target host needs Linux"


@pytest.fixture(scope="session", autouse=True)
def library_cache(tmp_path_factory):
    """One cache of built libraries for the whole run, shared by xdist's workers, unless RSBUILD_CACHE names another."""
    base = tmp_path_factory.getbasetemp()
    os.environ.setdefault(
        "RSBUILD_CACHE", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Where `host` cannot run, a test that rsbuild stops with that very error is skipped, and says why."""
    report = yield
    if report.failed and default_target() != "host" and NO_HOST in str(call.excinfo and call.excinfo.value):
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], f"Skipped: {NO_HOST}")
    return report


@pytest.fixture(params=TARGETS)
def target(request):
    """The name of each target in turn."""
    return request.param


@pytest.fixture(params=FLAVORS)
def flavor(request):
    return request.param
