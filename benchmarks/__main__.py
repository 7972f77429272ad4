"""Runs the benchmark that the first argument names, or lists all benchmarks."""

import ast
import sys
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

_COMMAND = "scripts/benchmark"


class BenchmarkModule(NamedTuple):
    """A public module in a subject directory that defines `main`."""

    subject: str
    name: str
    summary: str  # the first line of the module's docstring


def find_benchmarks() -> list[BenchmarkModule]:
    """Return all benchmarks. The modules are parsed, because importing them takes seconds."""
    benchmarks = []
    for path in sorted(Path(__file__).parent.glob("*/[!_]*.py")):
        tree = ast.parse(path.read_bytes())
        if any(isinstance(node, ast.FunctionDef) and node.name == "main" for node in tree.body):
            summary = (ast.get_docstring(tree) or "").partition("\n")[0]
            benchmarks.append(BenchmarkModule(path.parent.name, path.stem, summary))
    return benchmarks


def print_benchmarks(benchmarks: list[BenchmarkModule]) -> None:
    """Print the name and summary of each of `benchmarks`, grouped by subject."""
    print(f"usage: {_COMMAND} NAME [arguments]; NAME --help lists the arguments")
    for subject, group in groupby(benchmarks, lambda benchmark: benchmark.subject):
        print(f"\n{subject}:")
        for benchmark in group:
            print(f"  {benchmark.name:<20} {benchmark.summary}")


def main() -> None:
    """Call the `main` function of the requested benchmark with the remaining arguments."""
    benchmarks = find_benchmarks()
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print_benchmarks(benchmarks)
        return
    name, subjects = sys.argv[1], {benchmark.name: benchmark.subject for benchmark in benchmarks}
    if name not in subjects:
        sys.exit(f"NAME must be one of {', '.join(sorted(subjects))}, got {name!r}.")
    sys.argv[:2] = [f"{_COMMAND} {name}"]
    import_module(f".{subjects[name]}.{name}", __package__).main()


if __name__ == "__main__":
    main()
