"""English inflection, tokenisation and phrase building for captions and prompts."""

import re
from collections.abc import Sequence

_IRREGULAR_PLURALS = {
    "person": "people",
    "child": "children",
    "man": "men",
    "woman": "women",
    "mouse": "mice",
    "goose": "geese",
    "wolf": "wolves",
    "calf": "calves",
    "leaf": "leaves",
    "knife": "knives",
    "shelf": "shelves",
    "tomato": "tomatoes",
    "potato": "potatoes",
    "ox": "oxen",
    "cactus": "cacti",
}
_INVARIANT_NOUNS = ("sheep", "fish", "deer", "moose", "bison", "elk", "koi", "aircraft")
_VOWEL_SOUND_PATTERN = re.compile(r"(?!uni[^nm]|use|uk|eu|one\b)[aeiou]|hour|hon[eo][su]")
_POSTMODIFIER_PATTERN = re.compile(
    r"(^|\s)(with|in|at|from|for|of|on|by|the|over|back|past|hard|upward|ahead|forward|behind"
    r"|transfixed)(\s|$)"
)
_PREPOSITION_PATTERN = re.compile(r"(?<=[^\W\d_]) (?:with|in|at|from|of|on|over|behind) ")


def add_article(phrase: str) -> str:
    """Return `phrase` preceded by "a" or "an", according to its first sound."""
    return f"{'an' if _VOWEL_SOUND_PATTERN.match(phrase.lower()) else 'a'} {phrase}"


def pluralise_noun(noun: str) -> str:
    """Return the plural of `noun`. In a compound noun, only the last word is inflected."""
    prefix, space, last_word = noun.rpartition(" ")
    if last_word in _IRREGULAR_PLURALS:
        return prefix + space + _IRREGULAR_PLURALS[last_word]
    if noun.endswith(_INVARIANT_NOUNS):
        return noun
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def join_with_and(items: Sequence[str]) -> str:
    """Join `items` in the form "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def split_words(text: str) -> list[str]:
    """Return the words of `text` in lower case. Hyphenated compounds are split."""
    return re.findall(r"[^\W\d_]+", text.lower())


def is_postmodifier(phrase: str) -> bool:
    """Return whether `phrase` follows the noun that it modifies, as "with drooping ears" does."""
    return bool(_POSTMODIFIER_PATTERN.search(phrase))


def find_head_word(phrase: str) -> str:
    """Return the last word before any preposition in `phrase`: "fog" in "fog over the lake"."""
    return split_words(_PREPOSITION_PATTERN.split(phrase)[0])[-1]


def attach_modifiers(noun: str, phrases: Sequence[str]) -> str:
    """Return `noun` modified by `phrases`, as in "wet, forlorn dog with drooping ears"."""
    adjectives, postmodifier = partition_modifiers(phrases)
    return " ".join(filter(None, [", ".join(adjectives), noun, postmodifier]))


def partition_modifiers(phrases: Sequence[str]) -> tuple[list[str], str]:
    """Split `phrases` into the adjectives that precede a noun and one phrase that follows it."""
    features = [phrase.removeprefix("with ") for phrase in phrases if phrase.startswith("with ")]
    postmodifiers = [
        phrase for phrase in phrases if is_postmodifier(phrase) and not phrase.startswith("with ")
    ]
    if features:  # "a frown and a pout" and "red light" are merged into one list of three items
        *first_features, last_feature = features
        items = [item for feature in first_features for item in feature.split(" and ")]
        items.append(last_feature)
        item_list = ", ".join(items) if " and " in last_feature else join_with_and(items)
        postmodifiers.append(f"with {item_list}")
    return [phrase for phrase in phrases if not is_postmodifier(phrase)], " ".join(postmodifiers)


def contains_phrase(text: str, phrase: str) -> bool:
    """Return whether `text` contains `phrase` as whole words, ignoring case and punctuation."""
    return f" {' '.join(split_words(phrase))} " in f" {' '.join(split_words(text))} "


def contains_noun(text: str, noun: str) -> bool:
    """Return whether `text` contains `noun` in the singular or the plural."""
    return contains_phrase(text, noun) or contains_phrase(text, pluralise_noun(noun))
