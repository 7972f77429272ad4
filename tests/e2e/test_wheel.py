"""The wheel, installed outside the repository."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from skimage import data
from support.server import REPOSITORY_ROOT

UNPACKAGED_DIRECTORIES = ("benchmarks", "build", "docs", "emokgedit.egg-info")


@pytest.fixture(scope="module")
def source_directory(tmp_path_factory):
    """A copy of the repository without tests, hidden files and ignored files."""
    directory = tmp_path_factory.mktemp("source")
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", ":!tests"]
    for name in subprocess.check_output(command, cwd=REPOSITORY_ROOT, text=True).split("\0"):
        if (REPOSITORY_ROOT / name).is_file() and not name.startswith("."):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY_ROOT / name, directory / name)
    return directory


@pytest.fixture(scope="module")
def site_directory(source_directory, tmp_path_factory):
    """The directory into which pip installed the wheel of `source_directory`."""
    directory = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", directory]
    subprocess.run([*command, source_directory], check=True)
    return directory


def test_wheel_contains_every_package_file(source_directory, site_directory):
    paths = [path.relative_to(source_directory) for path in source_directory.glob("*/**/*.*")]
    expected_paths = [path for path in paths if path.parts[0] not in UNPACKAGED_DIRECTORIES]
    package_directory = site_directory / "emokgedit"
    assert [path for path in expected_paths if not (package_directory / path).exists()] == []


def test_installed_cli_imports_torch_lazily_and_edits_photo(site_directory, tmp_path):
    Image.fromarray(data.chelsea()).save(tmp_path / "cat.png")
    script = (
        "import sys, emokgedit.cli as cli; "
        "assert 'site' in cli.__file__ and 'torch' not in sys.modules; "
        "sys.exit(cli.main())"
    )
    arguments = ["edit", tmp_path / "cat.png", "-e", "awe", "-o", tmp_path / "out.jpg"]
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=site_directory, check=True)
    assert np.array(Image.open(tmp_path / "out.jpg")).shape == data.chelsea().shape
