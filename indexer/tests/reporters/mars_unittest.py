"""Tells mars the results of unittest and of Django's runner, as lines of JSON in the file `report` beside it.

Run it in place of `python -m unittest`, or name mars_unittest.DjangoRunner as Django's --testrunner.
"""

from __future__ import annotations

import atexit
import json
import os
import re
import sys
import traceback
import unittest
from time import perf_counter
from typing import Any, Callable

START = os.getcwd()
report = open(os.path.join(os.path.dirname(__file__), "report"), "a", encoding="utf-8", buffering=1)
atexit.register(report.close)
dumps = json.dumps  # a test may patch it


def write(module: str, name: str, status: str, **more: object) -> None:
    file = getattr(sys.modules.get(module), "__file__", None) or module.replace(".", "/") + ".py"
    report.write(dumps({"file": os.path.realpath(os.path.join(START, file)), "name": name, "status": status, **more}) + "\n")


def locate(test: Any) -> tuple[str, str]:
    """Returns a test's module and its name there. The name is empty for a module that could not be loaded."""
    test = getattr(test, "test_case", test)  # a subtest
    module = type(test).__module__
    if module == "unittest.loader":
        # The loader names only the part of a dotted name that failed, so look for the rest on the command line.
        failed = test._testMethodName
        given = [re.sub(r"\.py$", "", word).replace("/", ".") for word in sys.argv[1:]]
        return next((word for word in given if word.endswith("." + failed) and word not in sys.modules), failed), ""
    fixture = re.fullmatch(r"(\w+) \((.+)\)", test.id()) if module == "unittest.suite" else None
    if fixture and fixture[1].endswith("Module"):
        return fixture[2], fixture[1]
    if fixture:
        module, _, owner = fixture[2].rpartition(".")
        return module, f"{owner}.{fixture[1]}"
    name = test.id()
    return module, name[len(module) + 1 :] if name.startswith(module + ".") else name


def describe(detail: Any) -> str:
    if not isinstance(detail, tuple):
        return str(detail or "")
    return "".join(traceback.format_exception(*detail))


class Results:
    """Follows the first result object that is used. Others belong to tests that run unittest themselves."""

    def __init__(self) -> None:
        self.result: object = None
        self.began = perf_counter()

    def follow(self, method: str, status: str) -> None:
        original: Callable[..., Any] = getattr(unittest.TextTestResult, method)

        def wrapper(result: Any, test: Any, *details: Any) -> Any:
            self.result = result if self.result is None else self.result
            passed_subtest = method == "addSubTest" and details[-1] is None
            if result is self.result and not passed_subtest:
                module, name = locate(test)
                if status == "started":
                    self.began = perf_counter()
                output = describe(details[-1]) if details else ""
                write(module, name, status, output=output, broken=status == "failed" and not name, seconds=perf_counter() - self.began)
            return original(result, test, *details)

        setattr(unittest.TextTestResult, method, wrapper)


def note_empty_modules() -> None:
    original: Callable[..., unittest.TestSuite] = unittest.TestLoader.loadTestsFromModule

    def wrapper(loader: unittest.TestLoader, module: Any, *args: Any, **kwargs: Any) -> unittest.TestSuite:
        suite = original(loader, module, *args, **kwargs)
        if suite.countTestCases() == 0:
            write(module.__name__, "", "empty")
        return suite

    setattr(unittest.TestLoader, "loadTestsFromModule", wrapper)


def install() -> None:
    results = Results()
    results.follow("startTest", "started")
    results.follow("addSuccess", "passed")
    results.follow("addSkip", "skipped")
    results.follow("addExpectedFailure", "skipped")
    for method in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
        results.follow(method, "failed")
    note_empty_modules()


def __getattr__(name: str) -> type:
    if name != "DjangoRunner":
        raise AttributeError(name)
    from django.conf import settings
    from django.test.utils import get_runner

    runner: type = get_runner(settings, os.environ.get("MARS_DJANGO_RUNNER"))
    return runner


install()
if __name__ == "__main__":
    unittest.main(module=None)
