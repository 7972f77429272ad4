"""The Load Look and Save Look nodes."""

from pathlib import Path

import folder_paths
from comfy_api.latest import io

from ..atmosphere.look import Look
from ..atmosphere.lut import format_cube_file
from ..core.errors import EmoKGEditError
from .input_files import list_input_files
from .outputs import OUTPUT_WRITER, create_file_entry, get_next_output_path, get_relative_name
from .schema import create_schema
from .ui_payloads import create_ui_payload


class EmotionLoadLook(io.ComfyNode):
    """Reads a look from ComfyUI's input or output directory."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionLoadLook",
            "Load Look",
            "Reads a saved look.",
            inputs=[
                io.Combo.Input(
                    "file",
                    _list_look_names(),
                    tooltip="A look that Save Look wrote, or one in ComfyUI's input folder.",
                ),
            ],
            outputs=[io.String.Output(display_name="look")],
        )

    @classmethod
    def fingerprint_inputs(cls, file: str) -> int:
        """Return the modification time of `file`, so that ComfyUI reloads it after a change."""
        return _get_look_path(file).stat().st_mtime_ns

    @classmethod
    def execute(cls, file: str) -> io.NodeOutput:
        return io.NodeOutput(Look.from_file(_get_look_path(file)).to_json())


class EmotionSaveLook(io.ComfyNode):
    """Writes a look as JSON, and its colour transform as a .cube LUT."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionSaveLook",
            "Save Look and LUT",
            "Writes the look as JSON, and its colour part as a .cube LUT.",
            inputs=[
                io.String.Input(
                    "look", force_input=True, tooltip="From Emotion Edit or Emotion Atmosphere."
                ),
                io.String.Input(
                    "filename_prefix",
                    default="looks/EmoKGEdit",
                    tooltip="Under ComfyUI's output folder. Takes Save Image's tokens, such as %date:yyyy-MM-dd%.",
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, look: str, filename_prefix: str) -> io.NodeOutput:
        parsed_look = Look.from_json(look)
        json_path = get_next_output_path(filename_prefix, ".json")
        lut_path = json_path.with_suffix(".cube")
        OUTPUT_WRITER.write_file(json_path, parsed_look.to_json())
        OUTPUT_WRITER.write_file(lut_path, format_cube_file(parsed_look))
        payload = create_ui_payload(dict, [{"saved": _format_annotated_name(json_path)}])
        file_entries = [create_file_entry(json_path), create_file_entry(lut_path)]
        return io.NodeOutput(ui=payload | {"files": file_entries})


def _list_look_names() -> list[str]:
    """Return the names of the saved looks, newest first, then those of the input JSON files."""
    # The adjacent LUT distinguishes a saved look from other JSON output.
    lut_paths = Path(folder_paths.get_output_directory()).rglob("*.cube")
    json_paths = filter(Path.is_file, (path.with_suffix(".json") for path in lut_paths))
    sorted_paths = sorted(json_paths, key=lambda path: -path.stat().st_mtime_ns)
    return [*map(_format_annotated_name, sorted_paths), *list_input_files(".json")]


def _format_annotated_name(output_path: Path) -> str:
    return f"{get_relative_name(output_path)} [output]"


def _get_look_path(name: str) -> Path:
    if name not in _list_look_names():
        raise EmoKGEditError(
            f"`file` must name a look in ComfyUI's input or output directory, got {name!r}."
        )
    return Path(folder_paths.get_annotated_filepath(name))
