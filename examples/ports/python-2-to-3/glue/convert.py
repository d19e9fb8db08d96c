"""Ports a file with Python's own 2to3, and two rules that 2to3 lacks.

With --check it writes nothing, and fails if there is anything left to change.
"""
import ast
import sys
import warnings
from pathlib import Path

warnings.simplefilter("ignore")
from lib2to3.refactor import RefactoringTool, get_fixers_from_package

PRINT_FUNCTION = "from __future__ import print_function\n"


def convert(source, name):
    fixers = get_fixers_from_package("lib2to3.fixes")
    fixers.remove("lib2to3.fixes.fix_future")
    source = str(RefactoringTool(fixers).refactor_string(source, name))
    # This made a native string in Python 2, and makes bytes in Python 3.
    source = source.replace('.value.encode("ascii")', ".value")
    return declare_print_function(source, ast.parse(source, name))


def declare_print_function(source, module):
    """Without the import, 2to3 reads a call of print as a statement, and ports it again."""
    prints = any(isinstance(node, ast.Name) and node.id == "print" for node in ast.walk(module))
    if not prints or PRINT_FUNCTION in source:
        return source
    first = module.body[0]
    lines = source.splitlines(keepends=True)
    lines.insert(first.end_lineno if ast.get_docstring(module) else first.lineno - 1, PRINT_FUNCTION)
    return "".join(lines)


path = Path(sys.argv[-1])
before = path.read_text("utf-8")
after = convert(before, str(path))
if "--check" in sys.argv:
    sys.exit(None if after == before else f"{path} is still Python 2")
# One pass turns iteritems() into items(), which --check would want as list(items()).
path.write_text(convert(after, str(path)), "utf-8")
