"""Loaded by a run's pytest, whose report does not tell a skipped subtest from a skipped test.

It runs under the project's interpreter, so it imports nothing of Pizarra's."""

import os
from typing import Any

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    """A pytest that a test starts may be meant to fail, and its tests are not the suite's."""
    ours = os.environ.get("PIZARRA_JUNIT")
    if "PYTEST_CURRENT_TEST" in os.environ and getattr(config.option, "xmlpath", None) == ours:
        config.option.xmlpath = None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report: Any) -> None:
    is_subtest = type(report).__name__.lower() == "subtestreport"
    if is_subtest and report.skipped and isinstance(report.longrepr, tuple):
        file, line, reason = report.longrepr
        report.longrepr = (file, line, "(subtest) " + reason)
