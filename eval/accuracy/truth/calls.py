"""Run main.py, and print the calls that it makes between the files named on standard input, as the facts that facts.go reads."""

import ast
import contextlib
import linecache
import os
import runpy
import sys
from types import FrameType

files: dict[str, str] = {os.path.abspath(path): path for path in sys.stdin.read().splitlines()}
facts: set[str] = {"observed"}

for absolute, path in files.items():
    facts.add(f"checked\t{path}")
    for node in ast.walk(ast.parse("".join(linecache.getlines(absolute)))):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            # A code object starts at its first decorator.
            first = min(part.lineno for part in [node, *node.decorator_list])
            facts.add(f"function\t{path}:{first}\t{path}\t{node.lineno}\t{node.name}")


def observe(frame: FrameType, event: str, _: object) -> None:
    """Note a call whose line spells the callee's name. That leaves out operators, properties and callbacks."""
    caller, code = frame.f_back, frame.f_code
    if event != "call" or caller is None or code.co_filename not in files or caller.f_code.co_filename not in files:
        return
    if f"{code.co_name}(" in linecache.getline(caller.f_code.co_filename, caller.f_lineno):
        facts.add(f"call\t{files[code.co_filename]}:{code.co_firstlineno}\t{files[caller.f_code.co_filename]}\t{caller.f_lineno}")


sys.dont_write_bytecode = True
sys.path[0] = os.getcwd()
with contextlib.redirect_stdout(sys.stderr):
    sys.setprofile(observe)
    runpy.run_path(os.path.abspath("main.py"), run_name="__main__")
    sys.setprofile(None)
print("\n".join(sorted(facts)))
