"""Selecting the repaint's cues and composing its prompts, for real photos."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data
from support.prompts import contains_cue

from emokgedit import Editor
from emokgedit.core.emotions import EMOTIONS, NEGATIVE, POSITIVE, Target, has_emotion_word
from emokgedit.core.grammar import split_words
from emokgedit.cues.critic import check_forbidden_content, find_contradiction
from emokgedit.cues.cue import CueOptions, CueRouting
from emokgedit.cues.ranking import TOP_CUES, build_cue_pool
from emokgedit.diffusion.backends.sdxl import DiffusersBackend
from emokgedit.imaging.layout import to_channels_last
from emokgedit.kg import retrieval
from emokgedit.kg.schema import UserCue

PHOTO_NAMES = st.sampled_from(["astronaut", "chelsea", "coffee", "rocket"])
BLENDS = st.dictionaries(st.sampled_from(EMOTIONS), st.integers(1, 3), min_size=1, max_size=3).map(
    lambda weights: ",".join(f"{name}:{weight}" for name, weight in weights.items())
)
for_any_request = given(name=PHOTO_NAMES, blend=BLENDS, seed=st.integers(0, 50))


@pytest.fixture(scope="module")
def compose_prompts(transfer_cues):
    """Return a function with the parameters of `transfer_cues` that returns the `PromptSet`."""
    return lambda *arguments, **options: transfer_cues(*arguments, **options).prompts


@for_any_request
def test_prompt_names_no_emotion(compose_prompts, name, blend, seed):
    assert not has_emotion_word(compose_prompts(name, blend, seed=seed).prompt)


@for_any_request
def test_local_prompt_fits_the_token_limit(compose_prompts, sdxl_pipeline, name, blend, seed):
    prompts = compose_prompts(name, blend, seed=seed)
    assert len(sdxl_pipeline.tokenizer(prompts.local_prompt).input_ids) <= 77


@for_any_request
def test_local_prompt_and_instruction_contain_every_cue(compose_prompts, name, blend, seed):
    prompts = compose_prompts(name, blend, seed=seed)
    assert prompts.description.objects[0].name in prompts.local_prompt
    assert prompts.local_prompt != prompts.description.caption
    for cue in prompts.cues:
        assert contains_cue(prompts.local_prompt, cue) and contains_cue(prompts.instruction, cue)
    assert prompts.instruction.endswith("the framing as they are.")


@for_any_request
def test_object_cues_are_consistent_and_preserve_structure(compose_prompts, name, blend, seed):
    cues = compose_prompts(name, blend, seed=seed).cues
    for cue in cues:
        assert cue.type not in ("pose", "camera", "mood")
        siblings = [other for other in cues if other.on == cue.on and other != cue]
        assert not find_contradiction(cue.text, [sibling.text for sibling in siblings])
        assert all(sibling.emotion == cue.emotion for sibling in siblings)


@for_any_request
def test_prompt_is_deterministic(compose_prompts, name, blend, seed):
    first, second = (compose_prompts(name, blend, seed=seed).prompt for _ in range(2))
    assert first == second


@pytest.fixture
def cache_neighbour_search(monkeypatch):
    """Cache retrieval's neighbour search by start node, so that all emotions reuse the result."""
    find_neighbours, neighbours_by_start = retrieval._find_nearest_neighbours, {}

    def get_or_find_neighbours(graph, start):
        if (key := (start.node, start.tags)) not in neighbours_by_start:
            neighbours_by_start[key] = find_neighbours(graph, start)
        return neighbours_by_start[key]

    monkeypatch.setattr(retrieval, "_find_nearest_neighbours", get_or_find_neighbours)


@pytest.mark.usefixtures("cache_neighbour_search")
def test_every_noun_has_a_cue_for_every_emotion(graph, analyses):
    description, vocabulary = analyses["chelsea"].description, graph.vocabulary
    # The emotions of a blend are retrieved independently, but litter depends on its polarity.
    targets = [Target.parse(",".join(emotions)) for emotions in (POSITIVE, NEGATIVE)]
    for noun, embedding in zip(vocabulary.nouns, vocabulary.noun_embeddings, strict=True):
        if not (category := vocabulary.categories[noun.kind]).named:
            continue
        scene_object = replace(
            description.objects[0],
            name=noun.name,
            category=noun.kind,
            traits=category.traits,
            countable=noun.countable,
            name_embedding=embedding,
            attributes=frozenset(),
        )
        scene = replace(description.scene, objects=(scene_object,))
        noun_description = replace(description, scene=scene, objects=scene.objects)
        for target in targets:
            start, paths = retrieval.retrieve_subgraph(graph, noun_description, target).branches[0]
            pool = build_cue_pool(graph, start, paths, CueOptions())
            assert {cue.emotion for cue in pool.cues} == target.weights.keys(), noun.name


def test_cues_are_specific_to_the_object(compose_prompts):
    assert "crust" in compose_prompts("coffee", "anger", "croissants").local_prompt
    assert "petals" in compose_prompts("coffee", "sadness", "a rose").local_prompt
    assert "fangs" not in compose_prompts("chelsea", "anger", "a rabbit").local_prompt


@pytest.mark.parametrize(
    "caption", ["golden retriever", "My Siamese, Mr Tibbs (asleep)", "Garfield"]
)
def test_cues_are_appended_to_an_unchanged_user_caption(compose_prompts, caption):
    local_prompt = compose_prompts("chelsea", "fear", caption).local_prompt
    assert local_prompt.startswith(f"{caption}, ") and "fur" in local_prompt


def test_checkpoint_tokenizer_admits_more_cues_than_the_estimate(sdxl_pipeline, perceiver):
    caption = "a cat and a dog" + " beside an extraordinarily comfortable radiator" * 8
    estimated_plan, tokenized_plan = (
        Editor(backend, perceiver=perceiver).plan(
            data.chelsea(), "fear", caption=caption, repaint=True
        )
        for backend in (None, DiffusersBackend(sdxl_pipeline))
    )
    assert len(sdxl_pipeline.tokenizer(tokenized_plan.local_prompt).input_ids) <= 77
    assert len(tokenized_plan.cues) > len(estimated_plan.cues)
    assert "no room" in estimated_plan.format_explanation()


def test_paper_mode_keeps_the_top_cues_by_equation_7(graph, transfer_cues):
    start, fear_paths = transfer_cues("chelsea", "fear").subgraph.branches[-1]
    _, all_paths = transfer_cues("chelsea", ",".join(EMOTIONS)).subgraph.branches[-1]
    fear_node = fear_paths[0].nodes[-1]
    paths_by_text = {
        path.text: path._replace(nodes=(*path.nodes[:-1], fear_node), intensity=0.9)
        for path in all_paths
    }
    paths = tuple(paths_by_text.values())
    _, cues, rejected = build_cue_pool(graph, start, paths, CueOptions(routing=CueRouting.PAPER))
    assert cues and len(paths) > len(cues) + len(rejected) == TOP_CUES
    assert [cue.score for cue in cues] == sorted((cue.score for cue in cues), reverse=True)
    for cue in cues:
        [similarity] = graph.compute_similarity([cue.text], start.image_embedding)
        assert cue.score == pytest.approx(0.3 * similarity + 0.7 * 0.9, abs=1e-4)


def test_paper_mode_ignores_the_seed(compose_prompts):
    first, second = (
        compose_prompts("chelsea", "fear", routing=CueRouting.PAPER, seed=seed) for seed in (0, 1)
    )
    assert first.prompt == second.prompt


def test_paper_mode_includes_structural_and_lighting_cues(compose_prompts):
    cues = compose_prompts("chelsea", "fear", routing=CueRouting.PAPER).cues
    assert {"pose", "camera", "lighting"} <= {cue.type for cue in cues}


def test_blend_distributes_its_emotions_over_the_objects(compose_prompts):
    cues = compose_prompts("chelsea", "awe,sadness:0.8", "a cat and a rose").cues
    assert {cue.emotion for cue in cues} == {"awe", "sadness"}


@pytest.mark.parametrize(
    ("emotion", "caption", "demeaning_words"),
    [
        ("disgust", "a person", "grimy slimy matted filthy greasy"),
        ("fear", "a baby", "screaming terrified frightened alarmed horrified"),
        ("anger", "a woman and a child", "clenched glare furious snarling"),
    ],
)
def test_demeaning_cues_from_any_graph_or_sheet_are_excluded(
    graph, released_graph, perceiver, emotion, caption, demeaning_words
):
    user_cues = (
        UserCue("grimy", "state", frozenset(), "disgust", 1.0),
        UserCue("screaming", "state", frozenset(), "fear", 1.0),
    )
    for source_graph in (graph, replace(graph, user_cues=user_cues), released_graph):
        editor = Editor(graph=source_graph, perceiver=perceiver)
        first_plan = editor.plan(data.astronaut(), emotion, caption=caption, repaint=True)
        for plan in editor.candidates(first_plan, 4):  # seeds 0 to 3
            words = split_words(plan.local_prompt)
            assert set(demeaning_words.split()).isdisjoint(words), plan.local_prompt


@given(PHOTO_NAMES, st.sampled_from(EMOTIONS), st.integers(0, 9))
def test_pinned_cue_is_selected_once_on_its_object_unless_banned(
    editor, photos, name, emotion, cue_index
):
    def plan_repaint(**options):
        return editor.plan(to_channels_last(photos[name]), emotion, repaint=True, **options)

    candidates = plan_repaint(seed=1).cues
    pin = candidates[cue_index % len(candidates)]
    plan = plan_repaint(pin=[pin.text])
    assert (pin.text, pin.on, pin.by) in [(cue.text, cue.on, cue.by) for cue in plan.cues]
    assert len({(cue.text, cue.on) for cue in plan.cues}) == len(plan.cues)
    assert {cue.text for cue in plan.cues}.isdisjoint(entry.text for entry in plan.rejected)
    assert pin.text not in [cue.text for cue in plan_repaint(ban=[pin.text], pin=[pin.text]).cues]


def test_pin_overrides_the_demeaning_check_for_a_child(compose_prompts):
    pins = ("with a deep scowl and a clenched unsmiling jaw",)
    assert "clenched" in compose_prompts("astronaut", "anger", "a child", pinned=pins).local_prompt


def test_user_prompt_replaces_all_composed_texts(editor):
    plan = editor.plan(data.chelsea(), "fear", prompt=" a  zombie cat", pin="red hat", repaint=True)
    assert plan.prompt == plan.repaint_prompt == plan.instruction == "a zombie cat"
    assert {cue.by for cue in plan.cues} == {"atmosphere"} and "red hat" in plan.note


def test_user_prompt_without_a_repaint_is_reported_as_unused(editor):
    assert "prompt is not used" in editor.plan(data.chelsea(), "fear", prompt="a cat").note


@pytest.mark.parametrize(
    "text", ["elderly", "with pale skin", "black", "obese", "blood-soaked", "seductive"]
)
def test_forbidden_user_cue_is_rejected_for_a_person(transfer_cues, graph, text):
    user_cue = UserCue(text, "state", frozenset({"person"}), "fear", 1.0)
    transfer = transfer_cues("astronaut", "fear", graph=replace(graph, user_cues=(user_cue,)))
    assert text not in [cue.text for cue in transfer.prompts.cues]
    assert (text, "person", check_forbidden_content(text, True)) in transfer.rejected


@pytest.fixture(scope="module")
def rainy_night_transfer(transfer_cues, graph):
    """Paper-mode cue transfer for a rainy night, with three user cues that must be excluded."""
    user_cues = (
        UserCue("warm sunshine", "lighting", frozenset(), "awe", 1.0),
        UserCue("rainy", "weather", frozenset(), "awe", 1.0),
        UserCue("faint violet", "tone", frozenset(), "awe", 0.01),
    )
    return transfer_cues(
        "rocket",
        "awe",
        graph=replace(graph, user_cues=user_cues),
        scene_fields={"attributes": frozenset({"night", "rainy"})},
        routing=CueRouting.PAPER,
    )


def test_calibration_rejects_contradictory_and_redundant_cues(rainy_night_transfer):
    reasons = {text: reason for text, _, reason in rainy_night_transfer.rejected}
    assert "time of day" in reasons["warm sunshine"] and "already" in reasons["rainy"]


def test_low_intensity_cue_is_excluded(rainy_night_transfer):
    assert "faint violet" not in rainy_night_transfer.prompts.prompt


@pytest.mark.parametrize(("environment", "has_rain"), [("indoor", False), ("outdoor", True)])
def test_paper_mode_selects_rain_only_outdoors(compose_prompts, environment, has_rain):
    prompts = compose_prompts(
        "rocket", "sadness", scene_fields={"environment": environment}, routing=CueRouting.PAPER
    )
    assert ("rain" in split_words(prompts.prompt)) == has_rain


def test_litter_is_replaced_only_for_a_positive_emotion(compose_prompts):
    positive, negative = (
        compose_prompts("coffee", emotion, "a trash bag on a street").local_prompt
        for emotion in ("amusement", "sadness")
    )
    assert "replaced by a" in positive and "gift box" in positive and "gift box" not in negative


def test_seed_cycles_through_the_alternative_cues(compose_prompts):
    assert len({compose_prompts("astronaut", "fear", seed=seed).prompt for seed in range(4)}) == 2


def test_prompt_omits_a_banned_word_and_includes_a_pin(compose_prompts):
    word = split_words(compose_prompts("astronaut", "fear").cues[0].text)[-1]
    prompt = compose_prompts("astronaut", "fear", banned=(word,), pinned=("violet dusk",)).prompt
    assert word not in split_words(prompt) and "violet dusk" in prompt


@pytest.mark.parametrize("seed", [0, 1])
def test_user_cue_for_a_person_is_combined_with_an_expression(compose_prompts, graph, seed):
    user_cues = (UserCue("in a red scarf", "colour", frozenset(), "awe", 1.0),)
    cues = compose_prompts(
        "astronaut", "awe", graph=replace(graph, user_cues=user_cues), seed=seed
    ).cues
    assert {cue.type for cue in cues if cue.on == "person"} == {"colour", "expression"}
