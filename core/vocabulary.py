"""The label vocabulary of the perception stage and its text embeddings, loaded from the graph.

The field names of `ObjectCategory`, `Noun` and `Place` are the CSV headers of stored graphs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

from .grammar import pluralise_noun

CHILD_NOUNS = ("child", "baby", "toddler", "boy", "girl")


def format_category_tag(category: str) -> str:
    """Return the tag that matches only `category`. The plain tag "plant" matches trees too."""
    return f"kind:{category}"


class ObjectCategory(NamedTuple):
    """The properties shared by all nouns in one object category."""

    traits: frozenset[str]  # classes and materials, such as "animal" or "metal"
    generic: str | None  # the fallback noun for an object whose label is uncertain
    named: bool  # whether captions mention objects of this category


class Noun(NamedTuple):
    """An object label."""

    name: str
    kind: str  # a key of `Vocabulary.categories`
    countable: bool = True
    rare: bool = False


class Place(NamedTuple):
    """A scene category."""

    name: str
    setting: str  # indoor, outdoor or underwater
    phrase: str  # its form in a caption, such as "on a beach"


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The object, scene and attribute labels. Each embedding tensor has one row for each label."""

    categories: dict[str, ObjectCategory]
    nouns: list[Noun]
    noun_embeddings: Tensor
    places: list[Place]
    place_embeddings: Tensor
    questions: list[tuple[str, str, str]]  # ("scene" or "object", attribute group, answer)
    question_embeddings: Tensor

    def get_tags(self, name: str, category: str) -> frozenset[str]:
        """Return the tags by which a cue can match the noun `name` of `category`."""
        return self.categories[category].traits | {name, category, format_category_tag(category)}

    @cached_property
    def noun_indices(self) -> dict[str, int]:
        """The index in `nouns` of each singular and plural form."""
        plural_indices = {
            pluralise_noun(noun.name): index
            for index, noun in enumerate(self.nouns)
            if noun.countable
        }
        return plural_indices | {noun.name: index for index, noun in enumerate(self.nouns)}
