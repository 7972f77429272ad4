"""Prompt composition: inserting cues into a caption while preserving the caption's words."""

import re
from collections.abc import Mapping, Sequence

from ..core.grammar import add_article, attach_modifiers, partition_modifiers, pluralise_noun
from ..kg.schema import GLOBAL_CUE_TYPES
from ..perception.objects.caption import Caption
from .cue import Cue

TOKEN_LIMIT = 75  # SDXL's 77, without the start and end tokens

# An adjective that matches this replaces the object's detected colour.
_COLOUR_PATTERN = r"colou?red|painted|black|white|grey|red\b|yellow|green|blue|pink|brown|golden"
_ADJECTIVE_ORDER = ("expression", "pose", "state", "shape", "texture", "colour", "material")
_TOKEN_LENGTH_THRESHOLDS = 5, 11  # a word counts one more token for each length that it exceeds
_TOKENS_PER_NON_ASCII_CHARACTER = 2  # CLIP encodes such a character by its bytes


def group_cues_by_object(cues: Sequence[Cue]) -> dict[str, list[str]]:
    """Return the texts of the object `cues` by object name, in English adjective order."""
    object_cues = [cue for cue in cues if cue.type in _ADJECTIVE_ORDER]
    ordered_cues = sorted(object_cues, key=lambda cue: _ADJECTIVE_ORDER.index(cue.type))
    names = (cue.on for cue in object_cues)
    return {name: [cue.text for cue in ordered_cues if cue.on == name] for name in names}


def insert_cues(caption: Caption, cues: Sequence[Cue], replacement_nouns: Mapping[str, str]) -> str:
    """Return `caption` with `cues` and `replacement_nouns` inserted into its noun phrases.

    This implements steps 1 and 2 of the cue transfer in the paper's appendix.
    """
    texts_by_object, phrases = group_cues_by_object(cues), []
    for mention in caption.subjects:
        adjectives, postmodifier = partition_modifiers(texts_by_object.get(mention.name, []))
        if mention.name in replacement_nouns or re.search(_COLOUR_PATTERN, " ".join(adjectives)):
            mention = mention._replace(colour="")
        if postmodifier.endswith(" clothes"):
            mention = mention._replace(clothes="")
        if noun := replacement_nouns.get(mention.name):
            is_singular = mention.determiner == "a"
            mention = mention._replace(noun=noun if is_singular else pluralise_noun(noun))
        elif mention.noun != mention.name and postmodifier.startswith("with a "):
            postmodifier = f"each {postmodifier}"
        phrases.append(mention.format_phrase(adjectives, postmodifier))
    return caption.format_sentence(phrases)


def append_cues(
    caption: str, cues: Sequence[Cue], replacement_nouns: Mapping[str, str], has_one_subject: bool
) -> str:
    """Append the object cues to a user's `caption`, which is not parsed and stays unchanged."""
    texts_by_object, clauses = group_cues_by_object(cues), []
    for name in dict.fromkeys([*texts_by_object, *replacement_nouns]):
        texts = texts_by_object.get(name, [])
        if name in replacement_nouns:
            replacement = add_article(attach_modifiers(replacement_nouns[name], texts))
            clauses.append(f"the {name} replaced by {replacement}")
        elif has_one_subject:
            adjectives, postmodifier = partition_modifiers(texts)
            clauses += [*adjectives, postmodifier]
        else:
            clauses.append(f"the {attach_modifiers(name, texts)}")
    return ", ".join([caption.rstrip(" .,"), *filter(None, clauses)]) if clauses else caption


def list_global_cues(cues: Sequence[Cue]) -> list[str]:
    """Return the distinct texts of the whole-scene `cues`, in `GLOBAL_CUE_TYPES` order.

    This implements steps 3 and 4 of the cue transfer in the paper's appendix.
    """
    texts = (cue.text for cue_type in GLOBAL_CUE_TYPES for cue in cues if cue.type == cue_type)
    return list(dict.fromkeys(texts))


def append_global_cues(sentence: str, cues: Sequence[Cue]) -> str:
    """Append the whole-scene cues among `cues` to `sentence`, separated by commas."""
    texts = list_global_cues(cues)
    return ", ".join([sentence.rstrip(" .,"), *texts]) if texts else sentence


def estimate_token_count(text: str) -> int:
    """Return a slight overestimate of CLIP's token count for `text`, without a tokenizer."""
    return sum(
        1 + sum(len(piece) > threshold for threshold in _TOKEN_LENGTH_THRESHOLDS)
        if piece.isascii()
        else _TOKENS_PER_NON_ASCII_CHARACTER
        for piece in re.findall(r"[a-z]+|\S", text.lower())
    )
