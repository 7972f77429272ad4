"""Routing pinned phrases for a synthetic photo of a cat under an open sky, without any model."""

import pytest
from support.synthetic_scene import create_description, create_object, create_scene

from emokgedit.core.emotions import Target
from emokgedit.cues.catalogue import find_definition_by_words, load_catalogue
from emokgedit.cues.cue import ATMOSPHERE, REPAINT, CueOptions, CueRouting
from emokgedit.cues.routing import CueRouter
from emokgedit.cues.selection import select_cues
from emokgedit.cues.treatments import SceneContext
from emokgedit.kg.retrieval import retrieve_subgraph

SCENE_TAGS = frozenset({"view", "outdoors", "air", "day", "sky", "subject"})
CATALOGUE_PIN = "steady rain"
UNSUPPORTED_PIN = "withered foliage"
UNSUPPORTED_REASON = "no foliage is in view"
PROMPT_REASON = "your prompt replaces ours"
REPAINT_ROUTINGS = [CueRouting.SPLIT, CueRouting.REPAINT_ONLY, CueRouting.PAPER]


@pytest.fixture(autouse=True)
def disable_embedding_lookup(monkeypatch):
    monkeypatch.setattr("emokgedit.cues.routing.find_definition_by_embedding", lambda *_: None)


@pytest.fixture(scope="module")
def subgraph(graph):
    vocabulary = graph.vocabulary
    index = vocabulary.noun_indices["cat"]
    category, embedding = vocabulary.nouns[index].kind, vocabulary.noun_embeddings[index]
    traits = vocabulary.categories[category].traits
    cat = create_object("cat", category, traits, embedding=embedding, name_embedding=embedding)
    scene = create_scene(cat, embedding=embedding, place_embedding=embedding)
    return retrieve_subgraph(graph, create_description(scene), Target.parse("sadness"))


@pytest.fixture(scope="module")
def context(subgraph):
    return SceneContext(SCENE_TAGS, SCENE_TAGS, subgraph.description.scene.embedding)


@pytest.fixture(scope="module")
def object_pin(subgraph):
    """An object-level cue for the cat, which matches no catalogue entry."""
    _, paths = subgraph.branches[0]
    return next(path.text for path in paths if not find_definition_by_words(path.text))


@pytest.fixture(scope="module")
def route_pin(subgraph, context):
    def route_pin(phrase, routing, user_prompt=""):
        options = CueOptions(routing=routing, user_prompt=user_prompt)
        return CueRouter(subgraph, options, context, None, []).route_pin(phrase)

    return route_pin


@pytest.mark.parametrize("routing", REPAINT_ROUTINGS)
def test_object_pin_is_prompt_text_on_its_object(route_pin, object_pin, routing):
    route = route_pin(object_pin, routing)
    assert route.is_prompt_text
    assert (route.cue.text, route.cue.on, route.cue.by) == (object_pin, "cat", REPAINT)


def test_object_cue_takes_priority_over_a_similar_catalogue_entry(route_pin):
    phrase = "with wide luminous eyes reflecting golden light"
    assert route_pin(phrase, CueRouting.ATMOSPHERE_ONLY).definition
    route = route_pin(phrase, CueRouting.SPLIT)
    assert route.is_prompt_text and route.cue.on == "cat"


def test_object_pin_is_rejected_without_a_repaint(route_pin, object_pin):
    route = route_pin(object_pin, CueRouting.ATMOSPHERE_ONLY)
    assert route.rejection_reason == "it needs a repaint"


@pytest.mark.parametrize(
    ("routing", "stage"),
    [
        (CueRouting.ATMOSPHERE_ONLY, ATMOSPHERE),
        (CueRouting.SPLIT, ATMOSPHERE),
        (CueRouting.REPAINT_ONLY, REPAINT),
    ],
)
def test_catalogue_pin_resolves_to_its_definition_and_stage(route_pin, routing, stage):
    cue, definition, reason = route_pin(CATALOGUE_PIN, routing)
    assert definition is load_catalogue()[CATALOGUE_PIN] and not reason
    assert (cue.type, cue.on, cue.by) == ("weather", "park", stage)


def test_catalogue_pin_is_prompt_text_in_paper_mode(route_pin):
    route = route_pin(CATALOGUE_PIN, CueRouting.PAPER)
    assert route.is_prompt_text and (route.cue.text, route.cue.by) == (CATALOGUE_PIN, REPAINT)


def test_synonym_pin_records_its_definition_in_the_path(route_pin):
    cue = route_pin("a heavy downpour", CueRouting.SPLIT).cue
    assert cue.path == ("pinned", "a heavy downpour", 'as "steady rain"', "sadness")


@pytest.mark.parametrize("routing", REPAINT_ROUTINGS)
def test_unsupported_pin_falls_back_to_prompt_text(route_pin, routing):
    route = route_pin(UNSUPPORTED_PIN, routing)
    assert route.is_prompt_text and (route.cue.text, route.cue.by) == (UNSUPPORTED_PIN, REPAINT)


def test_unsupported_pin_is_rejected_without_a_repaint(route_pin):
    route = route_pin(UNSUPPORTED_PIN, CueRouting.ATMOSPHERE_ONLY)
    assert route.definition is None and route.rejection_reason == UNSUPPORTED_REASON


@pytest.mark.parametrize("routing", REPAINT_ROUTINGS)
def test_user_prompt_rejects_pins_that_would_be_prompt_text(route_pin, object_pin, routing):
    for phrase in (object_pin, UNSUPPORTED_PIN):
        assert route_pin(phrase, routing, "a zombie cat").rejection_reason == PROMPT_REASON


@pytest.mark.parametrize("routing", [CueRouting.ATMOSPHERE_ONLY, CueRouting.SPLIT])
def test_user_prompt_keeps_a_catalogue_pin_in_the_atmosphere(route_pin, routing):
    route = route_pin(CATALOGUE_PIN, routing, "a zombie cat")
    assert route.cue.by == ATMOSPHERE and not route.rejection_reason


def test_user_prompt_rejects_a_catalogue_pin_in_paper_mode(route_pin):
    route = route_pin(CATALOGUE_PIN, CueRouting.PAPER, "a zombie cat")
    assert route.rejection_reason == PROMPT_REASON


@pytest.mark.parametrize("user_prompt", ["", "a zombie cat"])
@pytest.mark.parametrize("routing", CueRouting)
def test_each_pin_is_selected_or_rejected_exactly_once(
    subgraph, context, object_pin, routing, user_prompt
):
    pins = object_pin, CATALOGUE_PIN, UNSUPPORTED_PIN
    options = CueOptions(pinned=pins, routing=routing, user_prompt=user_prompt)
    selection = select_cues(subgraph, options, context, None)
    texts = [entry.text for entry in (*selection.cues, *selection.rejected)]
    assert [texts.count(pin) for pin in pins] == [1, 1, 1]
