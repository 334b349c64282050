"""Writes down which of a repo's functions each test file runs, and which of its files it opens.

mars puts this module on PYTHONPATH while it records, so every Python process of the run loads it. The
trace format is described in trace.go. Work that a process does only once, such as loading a module or
filling a cache, is credited to a node of its own, called a scope here. Every test that enters the scope
is linked to it, whether or not the work was done again.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys
import weakref
from _thread import get_ident
from posix import getcwd, write  # tests patch these names in os
from sys import _getframe
from types import CodeType, FrameType
from typing import Callable, Optional

START, CACHED, UNSEEN = "start", "cached", "unseen"
TEMPLATE = "shared:template"
OWNER_VARIABLE = "MARS_RECORD_OWNER"
# How often in one test file a scope is watched for new work. It bounds the cost of a cache in a hot loop.
MAX_ENTRIES = 100
SPAWN_EVENTS = frozenset({"subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.spawn", "os.fork", "os.forkpty"})
# These modules start programs only to ask about the machine.
PROBES = ("/platform.py", "/ctypes/util.py", "/uuid.py")
SOURCE_READERS = ("/linecache.py", "/tokenize.py", "importlib._bootstrap_external>")

NameScope = Callable[[FrameType], Optional[str]]


def is_library(filename: str) -> bool:
    return "/site-packages/" in filename or "/dist-packages/" in filename


def shared_fixture(frame: FrameType) -> str | None:
    fixture = frame.f_locals["self"]
    return None if fixture.scope == "function" else f"shared:fixture {fixture.baseid} {fixture.argname}"


def template(name: object) -> str:
    return f"{TEMPLATE} {name!r}"


# Functions of libraries that do a piece of work once and then hand out the result.
LIBRARY_SCOPES: dict[tuple[str, str], NameScope] = {
    ("/_pytest/fixtures.py", "execute"): shared_fixture,
    ("/_pytest/fixtures.py", "finish"): shared_fixture,
    ("/django/template/loaders/cached.py", "get_template"): lambda frame: template(frame.f_locals["template_name"]),
    ("/jinja2/environment.py", "_load_template"): lambda frame: template(frame.f_locals["name"]),
    ("/jinja2/environment.py", "_get_default_module"): lambda frame: template(frame.f_locals["self"].name),
}


class Collector:
    def __init__(self, folder: str, root: str) -> None:
        self.root = root + "/"
        self.output = os.open(f"{folder}/python-{os.getpid()}.trace", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        with open(f"{folder}/../python-caches", encoding="utf-8") as lines:
            rows = [line.rstrip("\n").split(" ", 3) for line in lines]
        # The functions that keep a result, each with the lines that compute it.
        self.cache_lines = {node: range(int(first), int(last) + 1) for _, first, last, node in rows}
        self.properties = {node for kind, _, _, node in rows if kind == "property"}
        # The objects on which the present test file has filled a cached property.
        self.holders: list[tuple[str, weakref.ref]] = []
        self.owner = os.environ.get(OWNER_VARIABLE, START)
        self.written: set[tuple[str, str]] = set()
        self.paths: dict[str, str | None] = {}
        # Code objects are known by their ids, since equal ones may come from different files. `kept` keeps the ids valid.
        self.kept: list[CodeType] = []
        self.nodes: dict[int, str] = {}
        self.scopes: dict[int, NameScope] = {}
        self.handlers: dict[int, Callable[[FrameType], None] | None] = {}
        self.credited: set[int] = set()
        self.entries: dict[str, int] = {}
        self.compiled_templates: set[str] = set()
        self.listeners: list[weakref.ref] = []
        self.watched: dict[tuple[str, str], Callable[[FrameType], None]] = {
            ("/_pytest/runner.py", "pytest_runtest_setup"): self.on_pytest_item,
            ("/unittest/suite.py", "_handleModuleFixture"): self.on_unittest_case,
            ("/functools.py", "update_wrapper"): self.on_wrapper,
        }
        self.watched_files = tuple(suffix for suffix, _ in [*self.watched, *LIBRARY_SCOPES])
        self.unittest_runs = True  # until pytest does, under which a unittest suite is only part of some test

    def link(self, source: str, target: str) -> None:
        # Each line is written at once, because a forked worker ends without running exit handlers.
        if (source, target) not in self.written:
            self.written.add((source, target))
            write(self.output, f"{source}\t{target}\n".encode("utf-8", "surrogateescape"))

    def in_repo(self, filename: str) -> str | None:
        """Returns a file's path from the repo's root, or None if it is not the repo's own."""
        if filename.startswith("<"):
            return None
        if not filename.startswith("/"):
            filename = f"{getcwd()}/{filename}"
        if filename not in self.paths:
            real = filename if is_library(filename) else os.path.realpath(filename)
            self.paths[filename] = real[len(self.root) :] if real.startswith(self.root) and not is_library(real) else None
        return self.paths[filename]

    def classify(self, code: CodeType) -> Callable[[FrameType], None] | None:
        """Returns what to do when the code starts to run."""
        path, key = self.in_repo(code.co_filename), id(code)
        handler = None
        if path is not None:
            is_module = code.co_name == "<module>"
            node = self.nodes[key] = f"code:{0 if is_module else code.co_firstlineno}:{path}"
            handler = self.on_function
            if is_module:
                # The main module is on the stack for as long as the tests run.
                self.scopes[key] = lambda frame: None if frame.f_globals.get("__name__") == "__main__" else node
                handler = self.on_module
            elif node in self.cache_lines:
                self.scopes[key], handler = lambda frame: node if frame.f_lineno in self.cache_lines[node] else None, self.on_scope
        elif code.co_filename.endswith(self.watched_files):
            for (suffix, name), watcher in self.watched.items():
                if code.co_name == name and code.co_filename.endswith(suffix):
                    handler = watcher
            for (suffix, name), name_scope in LIBRARY_SCOPES.items():
                if code.co_name == name and code.co_filename.endswith(suffix):
                    self.scopes[key], handler = name_scope, self.on_teardown if name == "finish" else self.on_scope
        else:
            return None
        self.kept.append(code)
        self.handlers[key] = handler
        return handler

    def scope_of(self, frame: FrameType) -> str | None:
        name_scope = self.scopes.get(id(frame.f_code))
        return name_scope(frame) if name_scope else None

    def user(self, frame: FrameType | None) -> str:
        """Returns the innermost scope on the stack, or else the test that is running."""
        while frame is not None:
            scope = self.scope_of(frame)
            if scope:
                return scope
            frame = frame.f_back
        return self.owner

    def on_function(self, frame: FrameType) -> None:
        key, user = id(frame.f_code), self.user(frame.f_back)
        self.link(user, self.nodes[key])
        # Before the first test, a scope may belong to one test file alone, so later calls still need a look.
        if self.owner != START or user == START:
            self.credited.add(key)

    def on_scope(self, frame: FrameType) -> None:
        scope = self.nodes.get(id(frame.f_code)) or self.scope_of(frame)
        if scope is None:
            return
        if scope in self.properties and (CACHED, scope) not in self.written:
            try:
                self.holders.append((scope, weakref.ref(frame.f_locals[frame.f_code.co_varnames[0]])))
            except TypeError:
                self.link(CACHED, scope)
        entries = self.entries[scope] = self.entries.get(scope, 0) + 1
        if entries > MAX_ENTRIES and self.owner != START:
            return
        # What the scope calls must be credited to it, even if the test has called it already.
        if scope not in self.compiled_templates:
            self.credited.clear()
        if scope.startswith(TEMPLATE):
            self.compiled_templates.add(scope)
        self.link(self.user(frame.f_back), scope)

    def on_teardown(self, frame: FrameType) -> None:
        """A shared fixture's teardown counts for its users, and not for the test that happens to be the last."""
        if self.scope_of(frame):
            self.credited.clear()

    def on_module(self, frame: FrameType) -> None:
        node = self.nodes[id(frame.f_code)]
        self.credited.clear()
        self.link(self.user(frame.f_back), node)
        # Whoever else runs the importing function would have loaded the module too.
        caller = frame.f_back
        while caller is not None and id(caller.f_code) not in self.nodes:
            caller = caller.f_back
        if caller is not None and self.owner != START:
            self.link(self.nodes[id(caller.f_code)], node)

    def on_wrapper(self, frame: FrameType) -> None:
        """Notes a function that is put behind lru_cache, with or without the decorator syntax."""
        if type(frame.f_locals["wrapper"]).__name__ != "_lru_cache_wrapper":
            return
        code = getattr(frame.f_locals["wrapped"], "__code__", None)
        if isinstance(code, CodeType) and self.in_repo(code.co_filename) is not None:
            self.classify(code)
            node = self.nodes[id(code)]
            self.scopes[id(code)], self.handlers[id(code)] = lambda frame: node, self.on_scope
            self.link(CACHED, node)

    def on_pytest_item(self, frame: FrameType) -> None:
        item = frame.f_locals["item"]
        self.unittest_runs = False
        self.switch(str(getattr(item, "path", None) or item.fspath))

    def on_unittest_case(self, frame: FrameType) -> None:
        if self.unittest_runs:
            self.switch(getattr(sys.modules.get(type(frame.f_locals["test"]).__module__), "__file__", None) or "<none>")

    def switch(self, test_file: str) -> None:
        path = self.in_repo(test_file)
        if path is None or self.owner == f"test:{path}":
            return
        self.note_surviving_properties()
        self.owner = f"test:{path}"
        self.credited.clear()
        self.entries.clear()
        self.link(self.owner, f"code:0:{path}")
        os.environ[OWNER_VARIABLE] = self.owner

    def note_surviving_properties(self) -> None:
        """A cached property can serve another test file only if its object outlives the file that filled it."""
        holders, self.holders = self.holders, []
        if any(holder() is not None for _, holder in holders):
            gc.collect()
        for node, holder in holders:
            if holder() is not None:
                self.link(CACHED, node)

    def on_open(self, frame: FrameType, file: object, flags: int) -> None:
        if not isinstance(file, (str, bytes, os.PathLike)) or flags & os.O_ACCMODE == os.O_WRONLY:
            return
        path = self.in_repo(os.fsdecode(file))
        if path is None or path.endswith(".pyc"):
            return
        by_library, caller = False, frame
        while caller is not None and id(caller.f_code) not in self.nodes:
            filename = caller.f_code.co_filename
            if path.endswith(".py") and (is_library(filename) or filename.endswith(SOURCE_READERS)):
                return
            if (self.scope_of(caller) or "").startswith(TEMPLATE):
                by_library = False
                break
            by_library = by_library or is_library(filename) or filename.endswith("/gettext.py")
            caller = caller.f_back
        self.link(self.user(frame), f"open:{path}")
        if by_library:  # a library may keep what it read, and then serve later tests without opening the file
            self.link(CACHED, f"open:{path}")

    def on_leaving(self, frame: FrameType) -> None:
        """Notes that a test, or the repo's own set-up code, has another process do something."""
        caller: FrameType | None = frame
        while caller is not None and id(caller.f_code) not in self.nodes:
            code = caller.f_code
            is_runner = self.owner == START and "/multiprocessing/" in code.co_filename
            if is_runner or code.co_name == "<module>" and self.owner == START or code.co_filename.endswith(PROBES):
                return
            caller = caller.f_back
        if caller is not None or self.owner != START:
            self.link(self.user(frame), UNSEEN)

    def listens_at(self, address: object) -> bool:
        self.listeners = [listener for listener in self.listeners if listener() is not None and listener().fileno() >= 0]
        names = [listener().getsockname() for listener in self.listeners]
        if isinstance(address, tuple):
            return any(isinstance(name, tuple) and name[1] == address[1] for name in names)
        return address in names

    def guarded(self, action: Callable[..., None], *args: object) -> None:
        """Runs an action so that it cannot fail a test. If it fails, the test's trace counts as incomplete."""
        try:
            action(*args)
        except RecursionError:
            raise
        except Exception:
            self.link(self.owner, UNSEEN)

    def on_connect(self, frame: FrameType, address: object) -> None:
        if not self.listens_at(address):
            self.on_leaving(frame)

    def install(self) -> None:
        on_settrace = self.install_monitoring() if sys.version_info >= (3, 12) else self.install_tracing()
        events = SPAWN_EVENTS | {"open", "socket.bind", "socket.connect", "sys.settrace"}

        def on_audit(event: str, args: tuple) -> None:
            if event not in events:
                return
            frame = _getframe().f_back
            if frame is None:
                return
            if event == "open":
                self.guarded(self.on_open, frame, args[0], args[2])
            elif event == "socket.bind":
                self.guarded(lambda: self.listeners.append(weakref.ref(args[0])))
            elif event == "socket.connect":
                self.guarded(self.on_connect, frame, args[1])
            elif event == "sys.settrace":
                on_settrace(frame)
            else:
                self.guarded(self.on_leaving, frame)

        sys.addaudithook(on_audit)

    def install_monitoring(self) -> Callable[[FrameType], None]:
        monitoring, credited, handlers = sys.monitoring, self.credited, self.handlers

        def on_start(code: CodeType, offset: int) -> object:
            key = id(code)
            if key in credited:
                return None
            handler = handlers[key] if key in handlers else self.classify(code)
            if handler is None:
                return monitoring.DISABLE
            self.guarded(handler, _getframe(1))
            return None

        tool = next(tool for tool in (4, 3) if monitoring.get_tool(tool) is None)  # the other ids are reserved
        monitoring.use_tool_id(tool, "mars")
        monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
        monitoring.register_callback(tool, monitoring.events.PY_RESUME, on_start)
        monitoring.set_events(tool, monitoring.events.PY_START | monitoring.events.PY_RESUME)
        return lambda frame: None

    def install_tracing(self) -> Callable[[FrameType], None]:
        """Uses the trace hook, and the slower profile hook once coverage.py or a debugger wants the former."""
        import threading

        credited, handlers, main_thread = self.credited, self.handlers, get_ident()
        foreign: set[object] = set()

        def on_call(frame: FrameType, event: str, arg: object) -> None:
            # Reading f_code raises an audit event, so other people's modules are passed over by their globals.
            module_file = frame.f_globals.get("__file__")
            if module_file in foreign or event != "call":
                return
            code = frame.f_code
            key = id(code)
            if key in credited:
                return
            handler = handlers[key] if key in handlers else self.classify(code)
            if handler is not None:
                self.guarded(handler, frame)
            elif key not in handlers and module_file is not None and self.in_repo(str(module_file)) is None:
                if not str(module_file).endswith(self.watched_files):
                    foreign.add(module_file)

        def on_settrace(frame: FrameType) -> None:
            starts_thread = get_ident() != main_thread and frame.f_globals is vars(threading) and threading._trace_hook is on_call
            if not starts_thread and sys.getprofile() is None:
                sys.setprofile(on_call)
                threading.setprofile(on_call)

        def check_still_installed() -> None:
            if on_call not in (sys.gettrace(), sys.getprofile()):
                self.link(START, UNSEEN)

        atexit.register(check_still_installed)
        if sys.gettrace() is None:
            threading.settrace(on_call)
            sys.settrace(on_call)
        else:
            on_settrace(_getframe())
        return on_settrace


def load_shadowed_module() -> None:
    """Runs the sitecustomize that Python would have found without this one."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(module_from_spec(spec))


if "MARS_RECORD_TRACES" in os.environ and sys.version_info >= (3, 8):
    Collector(os.environ["MARS_RECORD_TRACES"], os.environ["MARS_RECORD_ROOT"]).install()
load_shadowed_module()
