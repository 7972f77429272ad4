"""A ComfyUI server with the pack installed, and a client for its HTTP API."""

import asyncio
import io
import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import aiohttp
import numpy as np
import torch
from PIL import Image
from skimage import data

from .comfyui import get_comfyui_directory

REPOSITORY_ROOT = Path(__file__).parents[2]
SHIPPED_WORKFLOWS = REPOSITORY_ROOT / "workflows"
WORKFLOWS_0_4_0 = REPOSITORY_ROOT / "tests" / "fixtures" / "workflows_0.4.0"
WORKFLOWS_0_7_0 = REPOSITORY_ROOT / "tests" / "fixtures" / "workflows_0.7.0"
RELEASED_WORKFLOW_PATHS = sorted([*WORKFLOWS_0_4_0.iterdir(), *WORKFLOWS_0_7_0.iterdir()])

CLIENT_ID = "tests"
TIMEOUT_SECONDS = 600  # long, because CI workers share CPU cores

_POLL_INTERVAL_SECONDS = 0.05
_TEST_RESOLUTION = 64  # the minimum of the nodes' `resolution` input
_BYPASS_MODE = 4  # the `mode` of a bypassed node in a saved workflow
_WIDGET_TYPES = ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO")


def create_node(node_type, **inputs):
    """Return a node in the format of an API prompt."""
    return {"class_type": node_type, "inputs": inputs}


def find_output_link(prompt, node_type, output_index=0):
    """Return a link to output `output_index` of the first node of `node_type` in `prompt`."""
    node_id = next(node_id for node_id, node in prompt.items() if node["class_type"] == node_type)
    return [node_id, output_index]


def find_node_inputs(prompt, node_type):
    """Return the mutable inputs of the first node of `node_type` in `prompt`."""
    node_id, _ = find_output_link(prompt, node_type)
    return prompt[node_id]["inputs"]


def remove_nodes(prompt, *node_types):
    """Return `prompt` without the nodes of `node_types`."""
    return {
        node_id: node for node_id, node in prompt.items() if node["class_type"] not in node_types
    }


def add_preview(prompt, node_type):
    """Return `prompt` with a Preview Image node on the first output of `node_type`."""
    preview = create_node("PreviewImage", images=find_output_link(prompt, node_type))
    return prompt | {"preview": preview}


class Server:
    """A ComfyUI process on a free loopback port. Use it as a context manager."""

    def __init__(
        self, base_directory, models_directory, pack_directory_name="ComfyUI-EmoKGEdit", flags=()
    ):
        self.base_directory = base_directory
        _populate_base_directory(base_directory, models_directory, pack_directory_name)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        arguments = [
            *("--listen", "127.0.0.1", "--port", str(port)),
            *("--base-directory", base_directory),
            *("--database-url", "sqlite:///:memory:"),
            "--disable-api-nodes",
            "--fp32-text-enc",  # so that images are comparable with those of diffusers
            *flags,
            *([] if torch.cuda.is_available() else ["--cpu"]),
        ]
        with (base_directory / "log").open("w") as log_file:
            self.process = subprocess.Popen(
                [sys.executable, "main.py", *arguments],
                cwd=get_comfyui_directory(),
                stdout=log_file,
                stderr=log_file,
            )

    def __enter__(self):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.schemas = self.request_json("/object_info")
                return self
            except OSError:
                time.sleep(_POLL_INTERVAL_SECONDS)
        self.process.kill()
        raise AssertionError(self.log)

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        """The stdout and stderr of the process."""
        return (self.base_directory / "log").read_text()

    def request_bytes(self, path, body=None):
        """GET `path`, or POST `body` to it as JSON, and return the response body."""
        request = urllib.request.Request(
            self.url + path, None if body is None else json.dumps(body).encode()
        )
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return response.read()
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{path}: {error.read()}") from error

    def request_json(self, path, body=None):
        """Return the parsed response of `request_bytes`, or None if it is empty."""
        return json.loads(self.request_bytes(path, body) or "null")

    def queue_prompt(self, prompt):
        """Queue `prompt`, assert that all its nodes pass validation, and return its id."""
        response = self.request_json("/prompt", {"prompt": prompt, "client_id": CLIENT_ID})
        assert response["node_errors"] == {}
        return response["prompt_id"]

    def queue_and_wait_for_message(self, prompt, predicate):
        """Queue `prompt`, and return its id once a WebSocket message satisfies `predicate`.

        `predicate` receives the type and the data of a message. A binary one has the type "binary".
        """

        async def receive_messages():
            url = f"{self.url}/ws?clientId={CLIENT_ID}"
            async with aiohttp.ClientSession() as session, session.ws_connect(url) as websocket:
                await websocket.receive()  # the server sends its status after registering a client
                prompt_id = self.queue_prompt(prompt)
                async for frame in websocket:
                    is_text = frame.type is aiohttp.WSMsgType.TEXT
                    message = frame.json() if is_text else {"type": "binary", "data": frame.data}
                    if predicate(message["type"], message["data"]):
                        return prompt_id
                    assert message["type"] not in ("execution_success", "execution_error"), message
            raise AssertionError("The server closed the WebSocket.")

        return asyncio.run(asyncio.wait_for(receive_messages(), TIMEOUT_SECONDS))

    def cancel_all_prompts(self):
        """Clear the queue, and interrupt the running prompt until it has ended."""
        self.request_json("/queue", {"clear": True})
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.request_json("/queue")["queue_running"]:
            assert time.monotonic() < deadline
            self.request_json("/interrupt", {})
            time.sleep(_POLL_INTERVAL_SECONDS)

    def wait_for_prompt(self, prompt_id):
        """Poll the history until `prompt_id` has ended, and return its `PromptResult`."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (history := self.request_json(f"/history/{prompt_id}")):
            assert time.monotonic() < deadline
            time.sleep(_POLL_INTERVAL_SECONDS)
        return PromptResult(self, history[prompt_id])

    def run_prompt(self, prompt):
        """Queue `prompt`, wait until it has ended, and return its `PromptResult`."""
        return self.wait_for_prompt(self.queue_prompt(prompt))

    def save_masked_input(self, filename, image, mask_index):
        """Save `image` [H, W, 3] as the mask editor does: transparent at `image[mask_index]`."""
        alpha = np.full(image.shape[:2], 255)
        alpha[mask_index] = 0
        pixels = np.dstack([image, alpha]).astype(np.uint8)
        Image.fromarray(pixels).save(self.base_directory / "input" / filename)

    def load_released_workflow(self, name, **overrides):
        """Return the 0.4.0 workflow `name` as an API prompt, without its slow Emotion Score."""
        return remove_nodes(self.load_workflow(name, WORKFLOWS_0_4_0, **overrides), "EmotionScore")

    def load_workflow(self, name, directory=SHIPPED_WORKFLOWS, **overrides):
        """Return the workflow `name` in `directory` as an API prompt, at a low resolution.

        `overrides` maps a node type to the inputs to set on every node of that type.
        """
        workflow = json.loads((directory / f"{name}.json").read_text("utf-8"))
        prompt = {}
        for node in workflow["nodes"]:
            node_type = node["type"]
            if node_type == "MarkdownNote" or node["mode"] == _BYPASS_MODE:
                continue
            widget_names = self._list_widget_names(node_type)
            inputs = dict(zip(widget_names, node.get("widgets_values") or [], strict=False))
            inputs.pop(None, None)
            for node_input in node["inputs"]:
                if node_input["link"]:
                    inputs[node_input["name"]] = _resolve_link(workflow, node_input["link"])
            if node_type in ("EmotionCrop", "EmotionEdit"):
                inputs["resolution"] = _TEST_RESOLUTION
            inputs |= overrides.get(node_type, {})
            prompt[str(node["id"])] = {"class_type": node_type, "inputs": inputs}
        return prompt

    def _list_widget_names(self, node_type):
        """Return the input name of each item of `widgets_values`, and None for a seed's control."""
        schema, names = self.schemas[node_type], []
        for group in ("required", "optional"):
            for name in schema["input_order"].get(group, []):
                input_type, *remainder = schema["input"][group][name]
                options = remainder[0] if remainder else {}
                is_widget = isinstance(input_type, list) or input_type in _WIDGET_TYPES
                if is_widget and not options.get("forceInput"):
                    names += [name, None] if options.get("control_after_generate") else [name]
        return names


class PromptResult:
    """The history entry of a prompt that has ended."""

    def __init__(self, server, history):
        self.server, self.prompt, self.outputs = server, history["prompt"][2], history["outputs"]
        self.messages = dict(history["status"]["messages"])

    @property
    def error(self):
        """The message of the exception that ended the prompt, or None."""
        return self.messages.get("execution_error", {}).get("exception_message")

    @property
    def executed_node_types(self):
        """The types of the nodes whose outputs did not come from ComfyUI's cache."""
        cached_ids = self.messages["execution_cached"]["nodes"]
        return {
            node["class_type"] for node_id, node in self.prompt.items() if node_id not in cached_ids
        }

    def get_ui_outputs(self, node_type):
        """Assert that the prompt succeeded, and return the UI output of each `node_type` node."""
        assert self.error is None, self.messages["execution_error"]["traceback"]
        return [
            self.outputs[node_id]
            for node_id, node in self.prompt.items()
            if node["class_type"] == node_type
        ]

    def get_panel_entries(self, node_type):
        """Return the panel entries of the first node of `node_type`."""
        return self.get_ui_outputs(node_type)[0]["emokgedit"]

    def download_files(self, node_type="SaveImage"):
        """Return the content of each image file that the nodes of `node_type` wrote."""
        return [
            self.server.request_bytes(f"/view?{urllib.parse.urlencode(image_file)}")
            for output in self.get_ui_outputs(node_type)
            for image_file in output["images"]
        ]

    def download_images(self, node_type="SaveImage"):
        """Return each image that the nodes of `node_type` wrote, as [H, W, C] in 0..255."""
        return [
            np.array(Image.open(io.BytesIO(content))).astype(int)
            for content in self.download_files(node_type)
        ]


def _populate_base_directory(base_directory, models_directory, pack_directory_name):
    """Install the pack, test-only nodes, models and three input photos in `base_directory`."""
    for name in ("custom_nodes", "input", "user"):
        (base_directory / name).mkdir(parents=True)
    custom_nodes = base_directory / "custom_nodes"
    (custom_nodes / pack_directory_name).symlink_to(REPOSITORY_ROOT)
    for name in ("small_sdxl", "small_klein"):
        shutil.copytree(Path(__file__).with_name(f"{name}_node"), custom_nodes / name)
    (base_directory / "models").symlink_to(models_directory)
    photos = {"example": data.chelsea(), "coffee": data.coffee(), "rocket": data.rocket()}
    for name, pixels in photos.items():
        Image.fromarray(pixels).save(base_directory / "input" / f"{name}.png")


def _resolve_link(workflow, link_id):
    """Return the API form of link `link_id`. A bypassed node forwards its input of that type."""
    _, node_id, output_index, *_, link_type = next(
        link for link in workflow["links"] if link[0] == link_id
    )
    origin = next(node for node in workflow["nodes"] if node["id"] == node_id)
    if origin["mode"] != _BYPASS_MODE:
        return [str(node_id), output_index]
    candidates = [origin["inputs"][output_index], *origin["inputs"]]
    forwarded = next(node_input for node_input in candidates if node_input["type"] == link_type)
    return _resolve_link(workflow, forwarded["link"])
