"""The immutable output types of the perception stage, which the later stages read."""

from dataclasses import dataclass

from torch import Tensor

from .box import Box
from .vocabulary import CHILD_NOUNS, Place

_BACKGROUND_TRAITS = frozenset({"sky", "landscape", "water"})
_ENVIRONMENT_CATEGORIES = ("tree", "plant", "building", "room")


@dataclass(frozen=True, eq=False)
class SceneObject:
    """An object or a background area that was detected in a photo."""

    name: str
    category: str  # a key of `Vocabulary.categories`
    traits: frozenset[str]
    countable: bool
    box: Box
    confidence: float
    patch_mask: Tensor  # the object's extent on the encoder's patch grid
    embedding: Tensor  # the image embedding of the object's pixels
    name_embedding: Tensor  # the text embedding of `name`
    attributes: frozenset[str] = frozenset()  # the attributes detected in the unedited photo
    attention: float = 0.0  # SOLVER's attention weight
    view: str = ""  # the viewing direction of a person whose face is hidden
    clothes: str = ""
    clothes_colour: str = ""
    colour: str = ""  # only for an animal or a manufactured object

    @property
    def may_be_child(self) -> bool:
        """Whether the object is a person whose name or attributes suggest a child."""
        is_young = "young" in self.attributes or self.name in CHILD_NOUNS
        return self.category == "person" and is_young

    @property
    def is_environment(self) -> bool:
        """Whether the object is background, vegetation or architecture."""
        return self.is_background or self.category in _ENVIRONMENT_CATEGORIES

    @property
    def is_background(self) -> bool:
        """Whether the object is sky, landscape or water."""
        return bool(self.traits & _BACKGROUND_TRAITS)


@dataclass(frozen=True, eq=False)
class Scene:
    """The detected objects, scene category and embeddings of a photo.

    The user's edit and protect masks are stored in `Region`.
    """

    pixels: Tensor  # a thumbnail [3, H, W] in 0..1
    embedding: Tensor  # the image embedding of the whole photo
    patches: Tensor  # the encoder's patch tokens, which can be pooled over any area
    place: Place  # the most probable scene category, or a generic one such as "indoors"
    place_embedding: Tensor
    is_place_confident: bool
    environment: str  # indoor, outdoor or underwater
    attributes: frozenset[str]  # time of day and weather
    objects: tuple[SceneObject, ...]  # in descending order of prominence
    people_mask: Tensor  # on the encoder's patch grid; overestimates the area of people
    caption: str = ""

    @property
    def traits(self) -> frozenset[str]:
        """The union of the traits of all `objects`."""
        return frozenset().union(*(scene_object.traits for scene_object in self.objects))
