"""The package metadata for pip and the Comfy registry."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.utils import canonicalize_name
from support.comfyui import get_comfyui_directory
from support.server import REPOSITORY_ROOT

PROJECT = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())


def parse_requirement_names(requirements):
    return {re.match(r"[\w-]*", line.lower())[0] for line in requirements} - {""}


def test_dependencies_are_those_of_the_nodes_or_unpinned_ones_of_comfyui():
    node_requirements = [
        line
        for line in (REPOSITORY_ROOT / "requirements.txt").read_text().splitlines()
        if line[0] != "#"
    ]
    advertised = PROJECT["project"]["dependencies"]
    assert set(node_requirements) <= set(advertised)
    comfyui_requirements = parse_requirement_names(
        (get_comfyui_directory() / "requirements.txt").read_text().splitlines()
    )
    assert (
        set(advertised) - set(node_requirements) <= comfyui_requirements
    )  # bare names, without a version


def test_package_list_includes_every_source_package():
    files = subprocess.check_output(
        ["git", "ls-files", "*__init__.py"], cwd=REPOSITORY_ROOT, text=True
    ).split()
    packages = {".".join(["emokgedit", *path.split("/")[:-1]]) for path in files}
    shipped = {
        name
        for name in packages
        if not name.startswith(("emokgedit.tests", "emokgedit.benchmarks"))
    }
    assert shipped == set(PROJECT["tool"]["setuptools"]["packages"])


def test_declared_dependencies_equal_the_imports():
    imported = set()
    listing = ["git", "ls-files", "*.py", ":!tests", ":!benchmarks"]
    for name in subprocess.check_output(listing, cwd=REPOSITORY_ROOT, text=True).split():
        for node in ast.walk(ast.parse((REPOSITORY_ROOT / name).read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    comfyui_modules = {path.stem for path in get_comfyui_directory().iterdir()}
    distributions = packages_distributions()
    expected = {
        canonicalize_name(distributions[module][0])
        for module in imported - sys.stdlib_module_names - comfyui_modules
    }
    required = set(
        map(canonicalize_name, parse_requirement_names(PROJECT["project"]["dependencies"]))
    )
    extras = PROJECT["project"]["optional-dependencies"]
    optional = parse_requirement_names(extras["sdxl"] + extras["metrics"] + extras["ray"])
    assert expected - set(map(canonicalize_name, optional)) == required


@pytest.mark.parametrize("module", ["emokgedit", "emokgedit.cli"])
def test_import_does_not_load_torch_or_numpy(module):
    script = f"import sys, {module}; assert not {{'torch', 'numpy'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-I", "-c", script], check=True)
