"""The critic that rejects conflicting or implausible cues."""

import pytest

from emokgedit.cues.critic import check_demeaning_content, check_plausibility, find_contradiction


@pytest.mark.parametrize(
    ("text", "plausible_noun", "implausible_noun"),
    [
        ("rotten", "apple", "car"),
        ("rusty", "car", "dog"),
        ("smiling", "child", "mountain"),
        ("with drooping ears", "dog", "tree"),
        ("wilted", "rose", "sofa"),
    ],
)
def test_plausibility_depends_on_object_traits(graph, text, plausible_noun, implausible_noun):
    def check_noun(name):
        noun = graph.vocabulary.nouns[graph.vocabulary.noun_indices[name]]
        return check_plausibility(text, name, graph.vocabulary.categories[noun.kind].traits)

    assert check_noun(plausible_noun) is None
    assert implausible_noun in check_noun(implausible_noun)


def test_demeaning_check_matches_inflections_only_for_a_child():
    assert check_demeaning_content("screams", frozenset({"person", "child"}))
    assert check_demeaning_content("screams", frozenset({"person"})) is None


def test_contradiction_returns_the_first_opposite_text():
    texts = ["dark vignette", "steady rain", "thick fog"]
    assert find_contradiction("sunny meadow", texts) == "steady rain"
    assert find_contradiction("grey mist", texts) is None
