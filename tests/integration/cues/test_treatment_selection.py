"""Selecting the atmosphere's cues for real photos, with bans, pins, cue sheets and moods."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from emokgedit import Editor
from emokgedit.atmosphere.effects import Air, Rays, Sky, Weather
from emokgedit.core.emotions import EMOTIONS
from emokgedit.photos.photo import Photo

PHOTO_NAMES = st.sampled_from(["astronaut", "chelsea", "coffee", "rocket"])


@pytest.fixture(scope="module")
def plan_edit(editor, photos):
    """Return a function from a photo name, an emotion and options to a `Plan`."""
    return lambda name, emotion, **options: editor.plan(Photo(photos[name]), emotion, **options)


@pytest.fixture(scope="module")
def render_default_edit(editor, photos):
    """Return a cached function from a photo name and an emotion to a `Result`."""
    return cache(lambda name, emotion: editor.edit(Photo(photos[name]), emotion))


@pytest.fixture(scope="module")
def unlisted_pin_plan(plan_edit):
    return plan_edit("rocket", "awe", pin="snowstorm, red hat")


@pytest.fixture(scope="module")
def cue_sheet_plan(perceiver, tmp_path_factory):
    path = tmp_path_factory.mktemp("sheet") / "cues.csv"
    path.write_text(
        "cue,emotion,type,weight\nharbour mist,sadness,weather,\nsteady rain,sadness,,0"
    )
    return Editor(cues=path, perceiver=perceiver).plan(data.rocket(), "sadness")


def find_effect(plan, effect_class):
    return next((effect for effect in plan.look.effects if isinstance(effect, effect_class)), None)


@given(PHOTO_NAMES, st.sampled_from(EMOTIONS), st.integers(0, 5))
def test_banning_all_cues_gives_a_neutral_look(plan_edit, name, emotion, seed):
    texts = [cue.text for cue in plan_edit(name, emotion, seed=seed).cues]
    plan = plan_edit(name, emotion, seed=seed, ban=texts)
    assert texts and not plan.cues and plan.look.is_neutral


@settings(max_examples=10)
@given(PHOTO_NAMES, st.sampled_from(EMOTIONS), st.integers(0, 5))
def test_banning_one_cue_removes_only_that_cue_and_changes_pixels(
    editor, plan_edit, render_default_edit, name, emotion, cue_index
):
    baseline = render_default_edit(name, emotion)
    cue = baseline.plan.cues[cue_index % len(baseline.plan.cues)]
    result = editor.render(plan_edit(name, emotion, ban=[cue.text]))
    assert set(result.plan.cues) == set(baseline.plan.cues) - {cue}
    assert (baseline.pixels - result.pixels).abs().max() > 4 / 255


@pytest.mark.parametrize(
    ("name", "emotion", "synonym", "effect_class", "amount_name"),
    [
        ("chelsea", "awe", "sunbeam", Rays, "amount"),
        ("rocket", "sadness", "Drizzle", Weather, "rain"),
    ],
)
def test_banned_synonym_removes_the_effect(
    plan_edit, name, emotion, synonym, effect_class, amount_name
):
    assert getattr(find_effect(plan_edit(name, emotion), effect_class), amount_name)
    assert not find_effect(plan_edit(name, emotion, ban=synonym), effect_class)


def test_pinned_rain_does_not_duplicate_the_treatment_rain(plan_edit):
    plan = plan_edit("rocket", "sadness", pin="rain")
    assert find_effect(plan, Weather).rain == 0.9 and plan.prompt.count("rain") == 1


def test_pinned_rain_is_rejected_indoors(plan_edit):
    plan = plan_edit("astronaut", "sadness", pin="rain")
    assert not find_effect(plan, Weather) and "not outdoors" in plan.note


def test_pinned_sky_replaces_the_treatment_sky(plan_edit):
    plan = plan_edit("rocket", "anger", pin="starry sky")
    assert find_effect(plan, Sky).stars and '"starry sky" acts as "starry night sky"' in plan.note
    reasons = {rejection.text: rejection.reason for rejection in plan.rejected}
    assert reasons["blazing red sky"] == 'it contradicts "starry sky"'


def test_unlisted_weather_pin_is_matched_by_embedding(unlisted_pin_plan):
    assert find_effect(unlisted_pin_plan, Weather).snow
    assert 'acts as "falling snow"' in unlisted_pin_plan.note


def test_object_pin_is_not_matched_by_embedding(unlisted_pin_plan):
    assert '"red hat" is not used: it needs a repaint' in unlisted_pin_plan.note


def test_sheet_cue_is_applied_through_its_nearest_definition(cue_sheet_plan):
    assert cue_sheet_plan.cues[0].text == "harbour mist"
    assert 'acts as "grey mist"' in cue_sheet_plan.note and find_effect(cue_sheet_plan, Air).amount


def test_zero_weight_in_cue_csv_removes_a_treatment_cue(cue_sheet_plan):
    assert not find_effect(cue_sheet_plan, Weather)


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_released_graph_cues_map_to_their_nearest_definitions(released_graph, perceiver, emotion):
    plan = Editor(graph=released_graph, perceiver=perceiver).plan(data.rocket(), emotion)
    assert len(plan.cues) >= 2 and not plan.look.is_neutral
    assert all(f'"{cue.text}" acts as' in plan.note for cue in plan.cues)


def test_note_suggests_a_repaint_only_if_a_smile_opposes_the_emotion(editor):
    assert "a repaint would do more" in editor.plan(data.astronaut(), "anger").note
    assert not editor.plan(data.astronaut(), "anger", repaint=True).note
    assert not editor.plan(data.astronaut(), "contentment").note


def test_mood_note_reports_its_emotion_blend(render_default_edit):
    mood, blend = (
        render_default_edit("coffee", text).plan
        for text in ("nostalgic", "contentment:3, sadness:2")
    )
    assert mood.emotion.weights == pytest.approx(blend.emotion.weights)
    assert "60% contentment and 40% sadness" in mood.note


def test_mood_look_differs_from_that_of_its_emotion_blend(render_default_edit):
    mood, blend = (
        render_default_edit("coffee", text) for text in ("nostalgic", "contentment:3, sadness:2")
    )
    assert mood.plan.look.grain and (mood.pixels - blend.pixels).abs().mean() > 0.03


def test_season_weather_replaces_the_treatment_weather(plan_edit):
    weather = find_effect(plan_edit("rocket", "a sad winter"), Weather)
    assert weather.snow and not weather.rain


def test_ban_removes_a_season_cue(plan_edit):
    assert not find_effect(plan_edit("rocket", "winter", ban="snow"), Weather)
