"""No test runs the benchmarks and no type checker reads them, so a rename could break one unseen."""

import ast
from pathlib import Path

import benchmarks

_OURS = ("agent", "benchmarks", "bot", "brokers", "core", "market", "storage", "tests", "trading")
# Importing these sets the clock back for the whole process.
_NOT_IMPORTED = ("benchmarks.rig",)


def test_all_that_a_benchmark_imports_from_the_project_is_there():
    files = sorted(Path(benchmarks.__file__).parent.glob("*.py"))
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8")))]
    imports = [each for each in nodes if isinstance(each, ast.ImportFrom) and each.module.split(".")[0] in _OURS]
    assert len(imports) > len(files)
    for statement in {ast.unparse(each) for each in imports if each.module not in _NOT_IMPORTED}:
        exec(statement, {})
