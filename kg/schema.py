"""The graph's node types, relations and record types."""

from typing import NamedTuple

SCENE, OBJECT, ATTRIBUTE, EMOTION = "scene", "object", "attribute", "emotion"
CONTAINS, HAS_ATTR, LEADS_TO = "CONTAINS", "HAS_ATTR", "LEADS_TO"
RELATIONS = {
    (SCENE, OBJECT): CONTAINS,
    (SCENE, ATTRIBUTE): HAS_ATTR,
    (OBJECT, ATTRIBUTE): HAS_ATTR,
    (ATTRIBUTE, EMOTION): LEADS_TO,
}

OBJECT_CUE_TYPES = ("colour", "material", "texture", "state", "shape", "pose", "expression")
GLOBAL_CUE_TYPES = ("lighting", "weather", "tone", "camera", "effect", "mood")

# Values of `Attribute.source`, which are stored in attributes.csv.
LEXICON_SOURCE = "model-written"  # a cue from the lexicon
TREATMENT_SOURCE = f"{LEXICON_SOURCE}, with settings"  # a cue that the atmosphere renders


class Node(NamedTuple):
    """A graph node, identified by its node type and its name."""

    type: str
    name: str


class Edge(NamedTuple):
    """A weighted, directed edge from `head` to `tail`."""

    head: Node
    tail: Node
    weight: float  # 0..1
    source: str  # the origin of the evidence, such as "photos" or "GQA"


class Attribute(NamedTuple):
    """A cue of the graph. The field names are the column headers of attributes.csv."""

    text: str
    type: str
    fits: frozenset[str]  # the nouns, categories, traits or environments it applies to, or "any"
    source: str
    prototype: str  # "photos", or "text" if too few photos show the cue
    # The mean and standard deviation of the prototype's similarity to the training photos. They
    # make photo prototypes and text prototypes comparable.
    typical: float
    spread: float


class CandidateCue(NamedTuple):
    """A cue proposed for an emotion, which the graph builder has not measured yet."""

    text: str
    type: str
    fits: frozenset[str]  # as in `Attribute`
    emotion: str
    source: str
    subject: str = ""  # the noun with which the cue's prompt is embedded


class UserCue(NamedTuple):
    """A row of a user's cue sheet. It overrides the graph, and a `weight` of 0 removes the cue."""

    text: str
    type: str
    fits: frozenset[str]  # nouns, categories, traits, places or environments; empty matches all
    emotion: str
    weight: float
