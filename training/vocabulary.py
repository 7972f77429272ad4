"""Text embeddings for the lexicon's nouns, scene categories and attribute questions."""

from collections.abc import Callable, Sequence

from torch import Tensor

from ..core.grammar import add_article
from ..core.vocabulary import Noun, ObjectCategory, Place, Vocabulary


def format_noun_prompt(name: str, countable: bool = True) -> str:
    """Return the zero-shot prompt for the noun `name`, such as "a photo of a cat"."""
    return f"a photo of {add_article(name) if countable else name}"


def embed_vocabulary(
    embed_texts: Callable[[Sequence[str]], Tensor],
    categories: dict[str, ObjectCategory],
    nouns: list[Noun],
    places: list[Place],
    questions: dict[tuple[str, str, str], str],
) -> Vocabulary:
    """Return a vocabulary with an embedding for each of `nouns`, `places` and `questions`."""
    return Vocabulary(
        categories,
        nouns,
        embed_texts([format_noun_prompt(noun.name, noun.countable) for noun in nouns]),
        places,
        embed_texts([f"a photo taken {place.phrase}" for place in places]),
        list(questions),
        embed_texts(list(questions.values())),
    )
