"""A pytest plugin that selects tests by node id and reports them to promptopt."""

from __future__ import annotations

import inspect
import json
import os
from typing import Any

import pytest

# Taken out of the environment, so that a pytest which a test starts is left alone.
REPORT = os.environ.pop("PROMPTOPT_REPORT", os.devnull)
SELECTION = os.environ.pop("PROMPTOPT_SELECTION", "")


def emit(**event: object) -> None:
    with open(REPORT, "a", encoding="utf-8") as report:
        report.write(json.dumps(event) + "\n")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    off: dict[str, Any] = {"maxfail": 0, "reruns": 0, "dist": "no", "tx": [], "stepwise": False}
    for name, value in off.items():
        if hasattr(config.option, name):
            setattr(config.option, name, value)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if SELECTION:
        with open(SELECTION, encoding="utf-8") as selection:
            wanted = set(json.load(selection))
        items[:] = [item for item in items if item.nodeid in wanted]
    for item in items:
        for node in item.listchain():
            node.own_markers[:] = [m for m in node.own_markers if m.name != "flaky"]


def pytest_collection_finish(session: pytest.Session) -> None:
    for item in session.items:
        doc = getattr(getattr(item, "function", None), "__doc__", None) or ""
        emit(id=item.nodeid, description=inspect.cleandoc(doc))


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        emit(outcome="error", message=report.longreprtext)
    elif report.skipped:
        emit(id=report.nodeid, description="A module that is skipped as a whole.")
        emit(id=report.nodeid, outcome="skip", message=message(report))


phases: dict[str, list[pytest.TestReport]] = {}


def pytest_runtest_logstart(nodeid: str) -> None:
    emit(id=nodeid, running=True)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    phases.setdefault(report.nodeid, []).append(report)


def pytest_runtest_logfinish(nodeid: str) -> None:
    reports = phases.pop(nodeid, [])
    if not reports:
        return
    worst = min(reports, key=lambda r: ("fail", "error", "skip", "pass").index(outcome(r)))
    printed = [f"{title}:\n{text}" for title, text in reports[-1].sections]
    emit(
        id=nodeid,
        outcome=outcome(worst),
        message=message(worst),
        output="\n".join([worst.longreprtext, *printed]).strip(),
        seconds=sum(r.duration for r in reports if r.when == "call"),
    )


def outcome(report: pytest.TestReport) -> str:
    """Says whether the behaviour was right, whatever the test expected."""
    if report.passed or report.longreprtext.startswith("[XPASS(strict)]"):
        return "pass"
    if message(report).removeprefix("Failed: ") == "Unexpected success":
        return "pass"
    expected = getattr(report, "wasxfail", None)
    if report.skipped and (expected is None or expected.removeprefix("reason: ").startswith("[NOTRUN]")):
        return "skip"
    return "fail" if report.when == "call" else "error"


def message(report: pytest.TestReport | pytest.CollectReport) -> str:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2]
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message) if crash else report.longreprtext
