"""Template-based captions that name a scene's objects and its scene category."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...core.grammar import add_article, join_with_and, pluralise_noun, split_words
from ...core.scene import Scene, SceneObject
from ...core.vocabulary import Vocabulary

_MAX_SUBJECTS = 3  # raised if there are more leading nouns than this
_MAX_BACKGROUND_NOUNS = 2
_MIN_CROWD_SIZE = 4  # in a group this large, the number of children is uncertain
_MULTICOLOURED_CLOTHES = ("sports kit", "uniform")
_DEFINITE_NOUNS = ("sky", "sea", "ocean", "sun", "moon", "milky way", "ground", "floor", "ceiling")


class Mention(NamedTuple):
    """The parts of the noun phrase that describes all objects with the same name."""

    name: str
    determiner: str  # "a" also stands for "an"
    noun: str  # `name`, in the singular or the plural
    details: str = ""
    clothes: str = ""
    colour: str = ""

    def format_phrase(self, adjectives: Sequence[str] = (), trailing: str = "") -> str:
        """Return the noun phrase, with `adjectives` before the noun and `trailing` at its end."""
        text = " ".join(filter(None, [", ".join(adjectives), self.colour, self.noun]))
        text += self.clothes + self.details
        text = add_article(text) if self.determiner == "a" else f"{self.determiner} {text}"
        separator = ", " if self.clothes or self.details or trailing.startswith("each") else " "
        return separator.join(filter(None, [text.strip(), trailing]))


class Caption(NamedTuple):
    """The parts of a caption, kept separate so that cues can be attached to each subject."""

    subjects: list[Mention]
    place_phrase: str
    background_phrase: str

    def format_sentence(self, phrases: Sequence[str] | None = None) -> str:
        """Return the caption as text. `phrases` replaces the noun phrases of `subjects`."""
        *first, last = phrases or [subject.format_phrase() for subject in self.subjects] or [""]
        # Without a comma, the next phrase would parse as part of a subject's "with" clause.
        comma = "," * any(" with " in phrase or "," in phrase for phrase in (*first, last))
        subject_text = f"{', '.join(first)}{comma} and {last}" if first else last
        text = f"a photo of {subject_text}" if subject_text else "a photo"
        if self.place_phrase:
            text += f"{comma} {self.place_phrase}"
        return f"{text}, {self.background_phrase}" if self.background_phrase else text


def write_caption(
    scene: Scene,
    vocabulary: Vocabulary,
    objects: Iterable[SceneObject],
    leading: Sequence[SceneObject] = (),
) -> Caption:
    """Return a caption of `objects` in `scene`, with the `leading` objects first."""
    ordered = list(dict.fromkeys([*leading, *objects]))
    subject_names = {
        scene_object.name
        for scene_object in ordered
        if scene_object in leading or not scene_object.is_environment
    }
    subject_names = subject_names or {scene_object.name for scene_object in ordered[:1]}
    foreground = [scene_object for scene_object in ordered if scene_object.name in subject_names]
    background = [
        scene_object for scene_object in ordered if scene_object.name not in subject_names
    ]
    max_subjects = max(_MAX_SUBJECTS, len({scene_object.name for scene_object in leading}))
    subjects = _create_mentions(foreground)[:max_subjects]
    background_mentions = _create_mentions(background)[:_MAX_BACKGROUND_NOUNS]
    background_phrase = ""
    if background_mentions:
        nouns = join_with_and([mention.format_phrase() for mention in background_mentions])
        background_phrase = f"{nouns} {_describe_position(background, foreground)}"
    mentions = [*subjects, *background_mentions]
    place_phrase = _describe_place(scene, vocabulary, ordered, mentions)
    return Caption(subjects, place_phrase, background_phrase)


def _describe_place(
    scene: Scene,
    vocabulary: Vocabulary,
    objects: Sequence[SceneObject],
    mentions: Sequence[Mention],
) -> str:
    """Return the scene category's phrase, or "" if uncertain or in `objects` or `mentions`."""
    mentioned_words = {word for mention in mentions for word in split_words(mention.name)}
    categories = {scene_object.category for scene_object in objects}
    index = vocabulary.noun_indices.get(scene.place.name)  # a dock is not "on a pier"
    is_object = index is not None and vocabulary.nouns[index].kind in categories
    is_redundant = is_object or not mentioned_words.isdisjoint(split_words(scene.place.name))
    return scene.place.phrase if scene.is_place_confident and not is_redundant else ""


def _describe_position(background: Sequence[SceneObject], foreground: Sequence[SceneObject]) -> str:
    """Return "nearby" if an upright `background` object extends below all of `foreground`."""
    subject_bottom = max((scene_object.box.bottom for scene_object in foreground), default=1)
    upright = (
        scene_object for scene_object in background if scene_object.category in ("tree", "terrain")
    )
    is_nearer = any(scene_object.box.bottom > subject_bottom for scene_object in upright)
    return "nearby" if is_nearer else "in the background"


def _create_mentions(objects: Sequence[SceneObject]) -> list[Mention]:
    """Return one mention for each distinct name in `objects`, in order of first occurrence."""
    groups: dict[str, list[SceneObject]] = {}
    for scene_object in objects:
        groups.setdefault(scene_object.name, []).append(scene_object)
    return [
        Mention(
            name,
            *_inflect_noun(group[0], len(group)),
            _describe_details(group),
            _describe_clothes(group),
            group[0].colour if len(group) == 1 else "",
        )
        for name, group in groups.items()
    ]


def _describe_clothes(group: Sequence[SceneObject]) -> str:
    """Return a clothing phrase for `group`, such as " in a red coat", or "" if there is none."""
    first = group[0]
    if not first.clothes or first.view == "in silhouette":
        return ""
    if len(group) == 1:
        colour = "" if first.clothes in _MULTICOLOURED_CLOTHES else first.clothes_colour
        return " in " + add_article(f"{colour} {first.clothes}".strip())
    is_uniform = all(scene_object.clothes == first.clothes for scene_object in group)
    return f" in {pluralise_noun(first.clothes)}" if is_uniform else ""


def _describe_details(group: Sequence[SceneObject]) -> str:
    """Return a phrase with the most common view in `group`, and a clause for any children."""
    first, child_count = group[0], sum("child" in scene_object.attributes for scene_object in group)
    is_majority = first.view and 2 * sum(
        scene_object.view == first.view for scene_object in group
    ) > len(group)
    view = f" {first.view}" if is_majority else ""
    if not child_count or first.name != "person":
        return view
    has_one_child = child_count == 1 and len(group) < _MIN_CROWD_SIZE
    return f"{view}, including {'a child' if has_one_child else 'children'}"


def _inflect_noun(scene_object: SceneObject, count: int) -> tuple[str, str]:
    """Return the determiner and the noun for `count` instances of `scene_object`."""
    if scene_object.name in _DEFINITE_NOUNS:
        return "the", scene_object.name
    if count == 1 or not scene_object.countable:
        return "a" if scene_object.countable else "", scene_object.name
    # Other counts are unreliable: a table is often detected twice, and a group member missed.
    is_pair = count == 2 and "animate" in scene_object.traits
    return "two" if is_pair else "", pluralise_noun(scene_object.name)
