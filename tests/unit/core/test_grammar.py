"""Inflection and phrase building."""

import pytest

from emokgedit.core.grammar import (
    add_article,
    attach_modifiers,
    contains_noun,
    find_head_word,
    pluralise_noun,
)


@pytest.mark.parametrize("expected", ["an owl", "a cat", "an hour", "a unicorn", "an unmade bed"])
def test_article_depends_on_initial_phoneme(expected):
    assert add_article(expected.partition(" ")[2]) == expected


@pytest.mark.parametrize(
    ("noun", "expected"),
    [("toy", "toys"), ("puppy", "puppies"), ("bench", "benches"), ("grey wolf", "grey wolves")],
)
def test_plural_inflects_last_word(noun, expected):
    assert pluralise_noun(noun) == expected


def test_head_word_precedes_preposition():
    assert find_head_word("thick fog over the lake") == "fog"


def test_attach_modifiers_prepends_adjectives_and_merges_with_phrases():
    phrases = ["wet", "with a frown and a pout", "forlorn", "with red light"]
    expected = "wet, forlorn dog with a frown, a pout and red light"
    assert attach_modifiers("dog", phrases) == expected


def test_contains_noun_matches_only_whole_words():
    assert contains_noun("Two Cats.", "cat")
    assert not contains_noun("a cathedral", "cat")
