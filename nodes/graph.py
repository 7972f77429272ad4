"""The KG Retrieve and KG Loader nodes."""

from dataclasses import replace
from pathlib import Path

from comfy_api.latest import io

from ..core.errors import EmoKGEditError
from ..kg.graph import KnowledgeGraph
from ..kg.retrieval import retrieve_subgraph
from ..kg.storage import SHIPPED_GRAPH_DIRECTORY, load_graph, load_shipped_graph
from ..kg.user_cues import add_user_cues
from .conversions import parse_target
from .input_files import get_input_path, list_input_files
from .inputs import create_graph_input, create_target_inputs
from .link_types import GRAPH, SCENE, SUBGRAPH
from .models import create_editor, list_model_directories
from .region import SceneLink, describe_scene
from .schema import create_schema
from .ui_payloads import create_paths_entry, create_ui_payload

_SHIPPED_GRAPH_NAME = "shipped"
_NO_CUES_FILE = "none"


class KGRetrieve(io.ComfyNode):
    """Retrieves the subgraph that connects a scene to the target emotion."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "KGRetrieve",
            "KG Retrieve",
            "Finds the paths in the knowledge graph that lead from this scene to the emotion.",
            inputs=[
                SCENE.Input(
                    "scene",
                    tooltip="From Emotion Crop, or from Emotion Region when there is no crop.",
                ),
                *create_target_inputs(),
                create_graph_input(),
            ],
            outputs=[SUBGRAPH.Output(display_name="subgraph", tooltip="For Cue Transfer.")],
        )

    @classmethod
    def execute(
        cls, scene: SceneLink, emotion: str, blend: str = "", graph: KnowledgeGraph | None = None
    ) -> io.NodeOutput:
        graph = graph or scene.graph
        if graph.vocabulary is not scene.graph.vocabulary:  # Emotion Region used another graph
            region = scene.region
            [(detected_scene, _)] = create_editor(graph).perceiver.compute_maps(
                [region.detected_scene.pixels]
            )
            scene = describe_scene(replace(region, detected_scene=detected_scene), graph)
        subgraph = retrieve_subgraph(graph, scene.description, parse_target(emotion, blend))
        return io.NodeOutput(
            (scene.region, subgraph), ui=create_ui_payload(create_paths_entry, [subgraph])
        )


class KGLoader(io.ComfyNode):
    """Loads a knowledge graph, and adds the cues of a CSV file to it."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "KGLoader",
            "KG Loader",
            "Loads a graph that you built, or adds the cues of your spreadsheet to one.",
            inputs=[
                io.Combo.Input(
                    "graph",
                    list(_find_graph_directories()),
                    tooltip="A folder in models/emokgedit/graphs.",
                ),
                io.Combo.Input(
                    "cues",
                    [_NO_CUES_FILE, *list_input_files(".csv")],
                    tooltip="A CSV file in ComfyUI's input folder.",
                ),
            ],
            outputs=[GRAPH.Output(display_name="graph")],
        )

    @classmethod
    def fingerprint_inputs(
        cls, graph: str = _SHIPPED_GRAPH_NAME, cues: str = _NO_CUES_FILE
    ) -> list[int]:
        """Return the mtimes of the `graph` and `cues` files, to invalidate ComfyUI's cache."""
        paths = list(_get_graph_directory(graph).iterdir())
        if cues != _NO_CUES_FILE:
            paths.append(get_input_path(cues, ".csv"))
        return [path.stat().st_mtime_ns for path in sorted(paths)]

    @classmethod
    def execute(cls, graph: str, cues: str) -> io.NodeOutput:
        if graph == _SHIPPED_GRAPH_NAME:
            knowledge_graph = load_shipped_graph()
        else:
            knowledge_graph = load_graph(_get_graph_directory(graph))
        if cues != _NO_CUES_FILE:
            knowledge_graph = add_user_cues(knowledge_graph, get_input_path(cues, ".csv"))
        return io.NodeOutput(knowledge_graph)


def _find_graph_directories() -> dict[str, Path]:
    """Return the directories of the shipped graph and of the user's graphs, by name."""
    user_graphs = {
        path.parent.name: path.parent
        for directory in list_model_directories()
        for path in sorted(directory.glob("graphs/*/graph.json"))
    }
    return {_SHIPPED_GRAPH_NAME: SHIPPED_GRAPH_DIRECTORY} | user_graphs


def _get_graph_directory(name: str) -> Path:
    if name not in (directories := _find_graph_directories()):
        raise EmoKGEditError(
            f"`graph` must name a directory in models/emokgedit/graphs, got {name!r}."
        )
    return directories[name]
