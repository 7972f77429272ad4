"""What ComfyUI imports and serves when it loads the pack."""

import subprocess
import sys

import pytest
from support.comfyui import get_comfyui_directory
from support.server import REPOSITORY_ROOT

LIST_IMPORTS_SCRIPT = """
import socket, sys
from comfy.cli_args import args
args.cpu = True
import comfy_api.latest, nodes
preloaded_modules = set(sys.modules)
socket.socket.connect = None
import emokgedit
emokgedit.comfy_entrypoint()
print(*{name.split(".")[0] for name in set(sys.modules) - preloaded_modules})
"""


@pytest.fixture(scope="module")
def pack_schemas(server):
    return {
        node_id: schema
        for node_id, schema in server.schemas.items()
        if schema["category"] == "EmoKGEdit"
    }


def test_entrypoint_imports_no_optional_package_and_opens_no_connection():
    process = subprocess.run(
        [sys.executable, "-c", LIST_IMPORTS_SCRIPT],
        cwd=get_comfyui_directory(),
        capture_output=True,
        text=True,
        check=True,
    )
    imported_packages = set(process.stdout.split())
    assert "emokgedit" in imported_packages
    assert not imported_packages & {"diffusers", "pyvips", "timm", "pillow_heif", "platformdirs"}


def test_every_node_has_help_page(server, pack_schemas):
    page_paths = (REPOSITORY_ROOT / "js" / "docs").iterdir()
    assert pack_schemas.keys() == {path.stem for path in page_paths}
    for node_id in pack_schemas:
        page = server.request_bytes(f"/extensions/ComfyUI-EmoKGEdit/docs/{node_id}.md")
        assert page.startswith(b"# ")


def test_every_node_has_search_aliases(pack_schemas):
    for schema in pack_schemas.values():
        assert {"emotion", "mood", "EmoKGEdit"} <= set(schema["search_aliases"])


def test_every_input_has_tooltip(pack_schemas):
    for schema in pack_schemas.values():
        for group in ("required", "optional"):
            assert all(options["tooltip"] for _, options in schema["input"].get(group, {}).values())
