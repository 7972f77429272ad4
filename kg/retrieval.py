"""Subgraph retrieval: paths from a photo's scene and objects to the target (eq. 4 and 5)."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from torch import Tensor

from ..core.emotions import Target
from ..core.scene import Scene, SceneObject
from ..core.vocabulary import format_category_tag
from ..perception.region.description import RegionDescription
from .graph import KnowledgeGraph
from .schema import ATTRIBUTE, EMOTION, GLOBAL_CUE_TYPES, OBJECT, SCENE, Node

_NEIGHBOUR_COUNT = 3  # the number of nearest nodes whose paths are used in eq. 5
_LITTER_REPLACEMENT = "gift box"  # replaces litter when the target is positive


class StartNode(NamedTuple):
    """The photo's scene or one of its objects, at which reasoning paths begin."""

    node: Node
    name: str  # as it appears in the caption
    replacement_noun: str | None  # replaces `name` in the prompt; set only for litter
    tags: frozenset[str]  # its name and environment, and an object's category and traits
    detected_attributes: frozenset[str]
    image_embedding: Tensor
    name_embedding: Tensor


class ReasoningPath(NamedTuple):
    """A path from a start node through one attribute, the cue, to an emotion."""

    nodes: tuple[Node, ...]  # ends with the attribute and the emotion
    type: str  # the cue type
    intensity: float  # the weight of the LEADS_TO edge
    from_user: bool = False

    @property
    def text(self) -> str:
        """The text of the path's cue."""
        return self.nodes[-2].name

    @property
    def emotion(self) -> str:
        """The name of the emotion at which the path ends."""
        return self.nodes[-1].name


Branch = tuple[StartNode, tuple[ReasoningPath, ...]]


@dataclass(frozen=True, eq=False)
class Subgraph:
    """The paths of `graph` from the region in `description` to `target`, by start node."""

    graph: KnowledgeGraph
    description: RegionDescription
    target: Target
    branches: tuple[Branch, ...]  # the objects first, the scene last


def retrieve_subgraph(
    graph: KnowledgeGraph, description: RegionDescription, target: Target
) -> Subgraph:
    """Return the paths in `graph` from the scene and objects of `description` to `target`.

    This is the union in the paper's eq. 4. Objects with the same name share one start node.
    """
    scene = description.scene
    objects_by_name: dict[str, SceneObject] = {}
    for scene_object in description.objects:
        objects_by_name.setdefault(scene_object.name, scene_object)
    object_starts = [
        _create_object_start(graph, scene_object, scene, target)
        for scene_object in objects_by_name.values()
    ]
    scene_start = _create_scene_start(scene)

    branches = []
    for start in (*object_starts, scene_start):
        prefix = (scene_start.node,) if graph.network.has_edge(scene_start.node, start.node) else ()
        paths = [
            path._replace(nodes=prefix + path.nodes)
            for emotion in target.weights
            for path in _apply_user_cues(
                graph, start, emotion, find_completed_paths(graph, start, emotion)
            )
        ]
        branches.append((start, tuple(paths)))
    return Subgraph(graph, description, target, tuple(branches))


def find_completed_paths(
    graph: KnowledgeGraph, start: StartNode, emotion: str
) -> list[ReasoningPath]:
    """Return the direct paths from `start` to `emotion`, or else its neighbours' paths (eq. 5)."""
    if direct_paths := _find_direct_paths(graph, start.node, emotion):
        return direct_paths
    neighbour_paths = {
        path.text: path._replace(nodes=(start.node, *path.nodes))
        for neighbour in reversed(_find_nearest_neighbours(graph, start))
        for path in _find_direct_paths(graph, neighbour, emotion)
        if is_cue_applicable(graph, path.text, start)
    }
    return list(neighbour_paths.values())


def is_cue_applicable(graph: KnowledgeGraph, text: str, start: StartNode) -> bool:
    """Return whether the attribute `text` of `graph` applies to any tag of `start`."""
    return bool(graph.attributes[text].fits & {"any", *start.tags})


def _find_nearest_neighbours(graph: KnowledgeGraph, start: StartNode) -> list[Node]:
    """Return the nodes with the most similar names whose cues apply to `start`.

    Nodes of the same category or environment as `start` rank first.
    """
    vocabulary = graph.vocabulary
    if start.node.type == SCENE:
        entries = [(place.name, place.setting) for place in vocabulary.places]
        embeddings = vocabulary.place_embeddings
    else:
        entries = [(noun.name, format_category_tag(noun.kind)) for noun in vocabulary.nouns]
        embeddings = vocabulary.noun_embeddings
    indices = (embeddings @ start.name_embedding).argsort(descending=True).tolist()
    indices.sort(key=lambda index: entries[index][1] not in start.tags)
    nodes = (Node(start.node.type, entries[index][0]) for index in indices)
    neighbours = (node for node in nodes if _has_applicable_cues(graph, node, start))
    return list(islice(neighbours, _NEIGHBOUR_COUNT))


def _has_applicable_cues(graph: KnowledgeGraph, node: Node, start: StartNode) -> bool:
    """Return whether more than half of the cues of `node` apply to `start`."""
    texts = [tail.name for tail in graph.network.succ[node] if tail.type == ATTRIBUTE]
    return 2 * sum(is_cue_applicable(graph, text, start) for text in texts) > len(texts)


def _find_direct_paths(graph: KnowledgeGraph, node: Node, emotion: str) -> list[ReasoningPath]:
    """Return the paths from `node` through one attribute to `emotion`."""
    if node not in graph.network:
        return []
    emotion_node = Node(EMOTION, emotion)
    incoming_edges = graph.network.pred[emotion_node]
    return [
        ReasoningPath(
            (node, cue, emotion_node),
            graph.attributes[cue.name].type,
            incoming_edges[cue]["weight"],
        )
        for cue in graph.network.succ[node]
        if cue in incoming_edges
    ]


def _apply_user_cues(
    graph: KnowledgeGraph, start: StartNode, emotion: str, paths: list[ReasoningPath]
) -> list[ReasoningPath]:
    """Override and extend `paths` with the matching user cues, and drop paths of intensity 0."""
    paths_by_text = {path.text: path for path in paths}
    for cue in graph.user_cues:
        is_same_level = (cue.type in GLOBAL_CUE_TYPES) == (start.node.type == SCENE)
        if cue.emotion == emotion and is_same_level and (not cue.fits or cue.fits & start.tags):
            nodes = (start.node, Node(ATTRIBUTE, cue.text), Node(EMOTION, emotion))
            paths_by_text[cue.text] = ReasoningPath(nodes, cue.type, cue.weight, from_user=True)
    return [path for path in paths_by_text.values() if path.intensity > 0]


def _create_scene_start(scene: Scene) -> StartNode:
    name = scene.place.name
    tags = frozenset({name, scene.environment})
    return StartNode(
        Node(SCENE, name),
        name,
        None,
        tags,
        scene.attributes,
        scene.embedding,
        scene.place_embedding,
    )


def _create_object_start(
    graph: KnowledgeGraph, scene_object: SceneObject, scene: Scene, target: Target
) -> StartNode:
    """Return the `StartNode` of `scene_object`.

    A person uses the node "child" if `scene` may contain a child. Litter uses `_LITTER_REPLACEMENT`
    if `target` is positive.
    """
    vocabulary, name, replacement_noun = graph.vocabulary, scene_object.name, None
    # A prompt cannot address one person among several, so any child marks all people as children.
    if scene_object.category == "person" and any(other.may_be_child for other in scene.objects):
        name = "child"
    elif "litter" in scene_object.traits and target.is_positive:  # the paper's cue transfer, step 2
        name = replacement_noun = _LITTER_REPLACEMENT
    if name != scene_object.name and name in vocabulary.noun_indices:
        index = vocabulary.noun_indices[name]
        tags = vocabulary.get_tags(name, vocabulary.nouns[index].kind)
        node, name_embedding = Node(OBJECT, name), vocabulary.noun_embeddings[index]
    else:
        tags = vocabulary.get_tags(scene_object.name, scene_object.category) | ({name} & {"child"})
        node, name_embedding = Node(OBJECT, scene_object.name), scene_object.name_embedding
        replacement_noun = None
    return StartNode(
        node,
        scene_object.name,
        replacement_noun,
        tags | {scene.environment},
        frozenset() if replacement_noun else scene_object.attributes,
        scene_object.embedding,
        name_embedding,
    )
