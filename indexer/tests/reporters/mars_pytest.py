"""A pytest plug-in that tells mars which file each test came from, as lines of JSON in the file `report` beside it."""

from __future__ import annotations

import json
import os
from typing import Any

REPORT = os.path.join(os.path.dirname(__file__), "report")


class Reporter:
    def __init__(self, config: Any) -> None:
        self.root = str(config.rootdir)
        # Under pytest-xdist the workers collect, and the main process is told of each result.
        self.is_worker = hasattr(config, "workerinput")
        self.report = open(REPORT, "a", encoding="utf-8", buffering=1)
        self.dumps = json.dumps  # a test may patch it
        self.with_tests: set[str] = set()

    def write(self, node: str, status: str, **more: object) -> None:
        file, _, name = node.partition("::")
        name, bracket, parameters = name.partition("[")
        event = {"file": os.path.normpath(os.path.join(self.root, file)), "name": name.replace("::", ".") + bracket + parameters}
        self.report.write(self.dumps({**event, "status": status, **more}) + "\n")

    def pytest_itemcollected(self, item: Any) -> None:
        self.with_tests.add(item.nodeid.partition("::")[0])

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.write(report.nodeid, "failed", broken=True, output=report.longreprtext)
        elif report.skipped:
            self.write(report.nodeid, "skipped", output=report.longreprtext)
        elif report.nodeid.endswith(".py") and report.nodeid not in self.with_tests:
            self.write(report.nodeid, "empty")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self.is_worker:
            self.write(nodeid, "started")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.is_worker or report.outcome == "rerun" or (report.passed and report.when != "call"):
            return
        output = "" if report.passed else report.longreprtext
        self.write(report.nodeid, report.outcome, output=output, seconds=report.duration)

    def pytest_unconfigure(self) -> None:
        self.report.close()


def pytest_configure(config: Any) -> None:
    config.pluginmanager.register(Reporter(config), "mars-reporter")
