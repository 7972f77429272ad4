"""A page object for ComfyUI's front end in Chromium.

Every wait is on page state, so that the tests do not depend on the speed of the machine.
"""

import itertools
import json
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from support.server import REPOSITORY_ROOT

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    # These block every host except the test server, without the cost of request interception.
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
TIMEOUT_MS = 90_000  # a page load takes about 10 s, and several times that on a saturated CPU
# Console errors that ComfyUI logs without its optional packages and without internet access.
HOST_ERROR_PATTERN = re.compile(
    "ComfyApp graph accessed before initialization"
    "|Error loading (fuse options|core workflow templates)"
    "|huggingface.co/Comfy-Org"
)
# Widget values, by node type, that make a shipped workflow run quickly on the test models.
FAST_WIDGET_VALUES = {
    "EmotionCrop": {"resolution": 64},
    "DSEEInvert": {"steps": 2},
    "EmotionEdit": {"resolution": 64, "steps": 1},
    "EmotionPlan": {"resolution": 64},
    "LoraLoader": {"lora_name": "small.safetensors"},
    "ControlNetLoader": {"control_net_name": "small.safetensors"},
}
UNIQUE_IDS = itertools.count(1000)


@contextmanager
def open_tab(server, settings):
    """Apply the ComfyUI `settings`, launch Chromium, and yield a `Tab` that has finished loading."""
    assert CHROMIUM, "The browser tests need Chromium on PATH."
    server.request_json(
        "/settings", {"Comfy.TutorialCompleted": True, "Comfy.Minimap.Visible": False} | settings
    )
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
        page.set_default_timeout(TIMEOUT_MS)
        page.add_init_script(path=Path(__file__).with_name("graph_tools.js"))
        tab = Tab(page, server)
        page.goto(server.url)
        tab.wait_until_ready()
        yield tab
        browser.close()


class Tab:
    """A browser tab connected to `server`. `errors` collects exceptions and console errors."""

    def __init__(self, page, server):
        self.page, self.server, self.errors = page, server, []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("console", self._record_console_error)

    def _record_console_error(self, message):
        is_host_error = HOST_ERROR_PATTERN.search(message.text) or (
            "Failed to load resource" in message.text and "EmoKGEdit" not in message.location["url"]
        )
        if message.type == "error" and not is_host_error:
            self.errors.append(message.text)

    def call_tool(self, name, *arguments):
        """Call the function `name` of graph_tools.js, and return its result."""
        return self.page.evaluate(f"args => graphTools.{name}(...args)", list(arguments))

    def wait_until(self, name, *arguments):
        """Wait until the predicate `name` of graph_tools.js returns true."""
        self.page.wait_for_function(f"args => graphTools.{name}(...args)", arg=list(arguments))

    def wait_until_ready(self):
        self.wait_until("isAppReady")
        self.call_tool("installHooks")

    def reload_page(self):
        """Reload the page once ComfyUI has saved its draft of the current workflow."""
        self.wait_until("isDraftSaved")
        self.wait_until("isStorageIdle")
        error_count = len(self.errors)
        self.page.reload()
        self.wait_until_ready()
        del self.errors[error_count:]  # ComfyUI logs the requests that unloading aborts

    def load_workflow(self, workflow):
        self.page.evaluate("workflow => app.loadGraphData(workflow)", workflow)

    def open_template(self, name, directory=REPOSITORY_ROOT / "workflows", **values_by_type):
        """Open the workflow `name` from `directory` in a new tab, and apply `values_by_type`."""
        workflow = json.loads((directory / f"{name}.json").read_text("utf-8"))
        self.call_tool("loadTemplate", workflow, f"{name} {next(UNIQUE_IDS)}")
        self.set_values_by_type(**FAST_WIDGET_VALUES)
        self.set_values_by_type(**values_by_type)

    def load_prompt(self, prompt):
        """Load the API `prompt`, using its keys as the node titles."""
        # loadApiJson keeps the previous graph's previews by node id, so no id is reused.
        node_ids = {title: str(next(UNIQUE_IDS)) for title in prompt}
        prompt_by_id = {
            node_ids[title]: {
                "class_type": definition["class_type"],
                "_meta": {"title": title},
                "inputs": {
                    name: [node_ids[value[0]], value[1]] if isinstance(value, list) else value
                    for name, value in definition["inputs"].items()
                },
            }
            for title, definition in prompt.items()
        }
        self.call_tool("openSubgraph")  # returns to the root graph
        self.page.evaluate("prompt => app.loadApiJson(prompt, 'prompt')", prompt_by_id)
        self.wait_until("isWorkflowActive", next(iter(prompt_by_id)))
        self.call_tool("fitView")

    def open_subgraph(self, *titles):
        self.call_tool("openSubgraph", *titles)
        self.call_tool("fitView")

    def set_value(self, title, widget_name, value):
        self.call_tool("setValue", title, widget_name, value)

    def set_values_by_type(self, **values_by_type):
        self.call_tool("setValuesByType", values_by_type)

    def press_undo(self):
        """Press Ctrl+Z, and hold it until the previous state is restored.

        ComfyUI handles keydown in the next animation frame, but keyup at once. A keyup before that
        frame snapshots the graph, and the undo then reverts that snapshot instead of the last edit.
        """
        redo_count = self.call_tool("getRedoCount")
        self.page.keyboard.down("Control")
        self.page.keyboard.down("z")
        try:
            self.wait_until("isUndoComplete", redo_count + 1)
        finally:
            self.page.keyboard.up("z")
            self.page.keyboard.up("Control")

    def queue_prompt(self):
        """Queue the current workflow, and return its prompt id."""
        with self.page.expect_response("**/prompt") as response:
            self.page.evaluate("app.queuePrompt(0)")
        assert response.value.ok, response.value.text()
        return response.value.json()["prompt_id"]

    def wait_for_run(self, prompt_id):
        """Return the `PromptResult` of `prompt_id` once the page has cached and rendered it."""
        run = self.server.wait_for_prompt(prompt_id)
        self.wait_until("isRunRendered", prompt_id)
        return run

    def run_workflow(self):
        return self.wait_for_run(self.queue_prompt())

    def run_workflow_after(self, action):
        """Queue the current workflow, but delay the HTTP request until `action` has returned."""

        def delay_request(route):
            try:
                action()
            finally:
                route.continue_()

        with self.page.route("**/prompt", delay_request):
            prompt_id = self.queue_prompt()
        return self.wait_for_run(prompt_id)

    def run_and_get_inputs(self, node_type="EmotionPlan"):
        """Run the workflow, and return the inputs that the server received for `node_type`."""
        return find_inputs(self.run_workflow().prompt, [node_type])[0]

    def serialize_prompt(self):
        return self.page.evaluate("app.graphToPrompt()")["output"]

    def serialize_workflow(self):
        return json.dumps(self.page.evaluate("app.graphToPrompt()")["workflow"])

    def get_inputs(self, node_type="EmotionEdit"):
        """Return the serialized inputs of the first node of `node_type`."""
        return find_inputs(self.serialize_prompt(), [node_type])[0]

    def find_toasts(self, text):
        return self.page.locator(".p-toast-message, [data-testid=toast]").filter(has_text=text)

    def close_toasts(self):
        buttons = self.find_toasts("").get_by_role("button", name="Close")
        buttons.evaluate_all("buttons => buttons.forEach(button => button.click())")
        expect(self.find_toasts("another photo")).to_have_count(0)

    def find_sector(self, emotion):
        return self.page.get_by_role("checkbox", name=emotion)

    def expect_selected_emotions(self, *emotions):
        """Assert that the wheel selects exactly `emotions`, given in clockwise order."""
        expected = [re.compile(f"^{emotion}") for emotion in emotions]
        expect(self.page.get_by_role("checkbox", checked=True)).to_have_text(expected)

    def expect_notices(self, *labels):
        """Assert that the panels report exactly the inputs `labels` as set for another photo."""
        expected = [re.compile(f"The {label} was set for another photo") for label in labels]
        expect(self.page.locator(".emokgedit .notice:visible")).to_have_text(expected)


def find_inputs(prompt, node_types):
    """Return the inputs of each node in the API `prompt` whose type is in `node_types`."""
    return [node["inputs"] for node in prompt.values() if node["class_type"] in node_types]
