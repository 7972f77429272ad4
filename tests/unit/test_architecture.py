"""The rules that docs/architecture.md states about the source tree."""

import ast
import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import emokgedit

ROOT = Path(__file__).parents[2]
LAYERS = (
    "nodes cli|evaluation|training|pipeline|atmosphere|diffusion|stitching|cues|kg|perception|"
    "photos|networks|imaging|core"
)
DEPTHS = {name: depth for depth, layer in enumerate(LAYERS.split("|")) for name in layer.split()}


def read_sources(directory):
    sources = {path: path.read_text("utf-8") for path in (ROOT / directory).rglob("*.py")}
    assert sources
    return sources


@pytest.mark.parametrize("directory", DEPTHS)
def test_directory_imports_only_lower_layers(directory):
    for path, source in read_sources(directory).items():
        dot_count = len(path.relative_to(ROOT).parts)
        for imported in re.findall(rf"from \.{{{dot_count}}}(\w+)", source):
            assert DEPTHS[imported] > DEPTHS[directory], (path, imported)


@pytest.mark.parametrize(
    ("owner", "pattern"), [("cli", r"argparse|\bprint\("), ("nodes", r"(import|from) comfy")]
)
def test_interface_code_is_confined_to_its_directory(owner, pattern):
    for directory in DEPTHS.keys() - {owner}:
        for path, source in read_sources(directory).items():
            assert not re.search(pattern, source), path


def test_public_class_names_are_unique():
    counts = Counter(
        name
        for directory in DEPTHS
        for source in read_sources(directory).values()
        for name in re.findall(r"^(?:class|type) ([A-Z]\w+)", source, re.MULTILINE)
    )
    assert len(counts) > 100
    assert [name for name, count in counts.items() if count > 1] == []


def test_tests_do_not_import_benchmarks():
    for path, source in read_sources("tests").items():
        assert not re.search(r"^\s*(from|import) (emokgedit\.)?benchmarks", source, re.M), path


def test_architecture_page_names_existing_files_and_definitions():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    references = re.findall(r"`([\w/]+\.(?:py|toml|js))`(?:: `([\w.]+)`)?", page)
    assert len(references) > 30
    for file_name, qualified_name in references:
        source = (ROOT / file_name).read_text("utf-8")
        if qualified_name:
            defined = {getattr(node, "name", None) for node in ast.walk(ast.parse(source))}
            assert set(qualified_name.split(".")) <= defined, (file_name, qualified_name)


def test_version_equals_the_project_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert emokgedit.__version__ == project["version"]
