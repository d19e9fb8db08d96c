"""Runs the package's tests on Python 3.

They are Python 2 themselves, and protected, so plain 2to3 translates a throwaway copy of them.
"""
import shutil
import subprocess
import sys
import tempfile
import types
import unittest
from pathlib import Path

# Their own code treats str as bytes, so they fail on Python 3 whatever the package does.
PYTHON_2_ONLY = {
    "TestMain.test_filename_changing_on_output_single_dir",
    "TestMain.test_filename_changing_on_output_single_file",
    "TestMain.test_filename_changing_on_output_two_files",
    "TestMain.test_unencodable_diff",
    "TestParserIdempotency.test_all_project_files",
}


def cases(suite):
    for test in suite:
        yield from cases(test) if isinstance(test, unittest.TestSuite) else [test]


with tempfile.TemporaryDirectory() as folder:
    package = Path(shutil.copytree("lib2to3", Path(folder, "lib2to3")))
    sys.path.insert(0, folder)
    import lib2to3.refactor  # While this fails, translating the tests is a waste of time.

    # With -I, this is Python's own lib2to3 and not the one under test.
    translate = [sys.executable, "-I", "-m", "lib2to3", "--write", "--nobackups"]
    subprocess.run([*translate, *package.glob("tests/test_*.py")], check=True, capture_output=True)

    # The tests ask Python 2's `test` package whether this is Jython's copy, whose grammar is older.
    sys.modules["test"] = types.SimpleNamespace(test_support=types.SimpleNamespace(is_jython=True))
    from lib2to3.tests import all_tests

    due = [test for test in cases(all_tests) if test.id().split(".", 3)[3] not in PYTHON_2_ONLY]
    result = unittest.TextTestRunner(sys.stdout).run(unittest.TestSuite(due))
    sys.exit(not result.wasSuccessful())
