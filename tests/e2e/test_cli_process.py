"""Behaviour that needs a separate process: imports, proxy settings and cleanup after a kill."""

import os
import subprocess
import sys

from skimage import data
from support.hub import FakeHub

from emokgedit.core.output_writer import OutputWriter
from emokgedit.networks.models import DETECTOR, IMAGE_ENCODER, REGION_BACKBONE, Models

SLOW_MODULES = {"transformers", "timm", "scipy", "torch._dynamo", "huggingface_hub.hf_api"}
TEMPORARY_FILE_SCRIPT = """
import pathlib, sys
from emokgedit.core.atomic_write import reserve_temporary_path

with reserve_temporary_path(pathlib.Path(sys.argv[1])) as path:
    path.touch()
    print(flush=True)
    input()
"""


def test_edit_without_checkpoint_imports_no_slow_module(tmp_path):
    for model in (IMAGE_ENCODER, DETECTOR, REGION_BACKBONE):  # a download would import the client
        Models("cpu").locate_model(model)
    script = "import sys, emokgedit.cli; assert not emokgedit.cli.main(); print(*sys.modules)"
    arguments = ["edit", f"{data.data_dir}/chelsea.png", "-e", "fear", "-o", tmp_path / "out.jpg"]
    stdout = subprocess.check_output([sys.executable, "-P", "-c", script, *arguments], text=True)
    assert not SLOW_MODULES & set(stdout.split())


def test_proxy_rejection_prints_download_error_without_traceback(tmp_path):
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    command = [sys.executable, "-I", "-m", "emokgedit", "analyze", f"{data.data_dir}/rocket.jpg"]
    with FakeHub(tmp_path) as proxy:
        environment |= {
            "HTTPS_PROXY": proxy.url,
            "HF_ENDPOINT": proxy.url.replace("http:", "https:"),
            "HF_HUB_CACHE": str(tmp_path / "empty"),
        }
        process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 1 and "Traceback" not in process.stderr
    assert "could not be downloaded" in process.stderr.splitlines()[-1]


def test_write_removes_temporary_file_of_killed_process_only(tmp_path):
    command = [sys.executable, "-I", "-c", TEMPORARY_FILE_SCRIPT, tmp_path / "out"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running_process,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as killed_process,
    ):
        running_process.stdout.readline()
        killed_process.stdout.readline()
        killed_process.kill()
        killed_process.wait()
        assert len(list(tmp_path.iterdir())) == 2
        OutputWriter("source").write_file(tmp_path / "other", "text")
        [temporary_path] = tmp_path.glob("*.part")
        assert str(running_process.pid) in temporary_path.name
        running_process.communicate(b"\n")
