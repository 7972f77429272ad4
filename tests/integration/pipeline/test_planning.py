"""What a plan lists, and what the SDXL backend receives from it."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data
from support.prompts import contains_cue

from emokgedit import Editor, Look
from emokgedit.core.emotions import EMOTIONS
from emokgedit.cues.catalogue import load_catalogue
from emokgedit.diffusion.backends.sdxl import DiffusersBackend
from emokgedit.diffusion.denoiser import PromptRole
from emokgedit.imaging.layout import to_channels_last

CAT = data.chelsea()


class RecordingBackend(DiffusersBackend):
    """Stores the texts of its last repaint in `texts`."""

    def create_denoiser(self, texts):
        self.texts = texts
        return super().create_denoiser(texts)


@pytest.fixture
def sdxl_editor(sdxl_pipeline, perceiver):
    return Editor(RecordingBackend(sdxl_pipeline), perceiver=perceiver)


@given(
    st.sampled_from(["astronaut", "coffee", "rocket"]),
    st.sampled_from(EMOTIONS),
    st.integers(0, 99),
)
def test_each_listed_cue_reaches_its_stage(editor, photos, name, emotion, seed):
    atmosphere_only, split, paper = (
        editor.plan(to_channels_last(photos[name]), emotion, seed=seed, **options)
        for options in ({}, {"repaint": True}, {"repaint": True, "mode": "paper"})
    )
    assert atmosphere_only.cues == tuple(cue for cue in split.cues if cue.by == "atmosphere")
    assert atmosphere_only.look == split.look and atmosphere_only.repaint_prompt is None
    assert all(cue.text in load_catalogue() for cue in atmosphere_only.cues)
    assert paper.look.is_neutral and {cue.by for cue in paper.cues} == {"repaint"}
    for plan in (split, paper):
        assert plan.repaint_prompt != plan.caption
        assert all(
            contains_cue(plan.repaint_prompt, cue) for cue in plan.cues if cue.by == "repaint"
        )


def test_saved_look_replaces_the_atmosphere_cues(editor):
    plan = editor.plan(CAT, "awe", look=Look(saturation=-1), strength=0.5, repaint=True)
    assert plan.look == Look(saturation=-0.5) and {cue.by for cue in plan.cues} == {"repaint"}


def test_object_pin_without_a_repaint_is_reported_and_unused(editor):
    plain, pinned = editor.plan(CAT, "awe"), editor.plan(CAT, "awe", pin="red hat")
    assert "red hat" not in pinned.prompt and "needs a repaint" in pinned.note
    assert pinned.look == plain.look  # it must not match the cue for red light


def test_each_pin_is_routed_to_the_stage_that_can_apply_it(sdxl_editor):
    plan = sdxl_editor.edit(CAT, "awe", pin=["Red hat", "thick fog over the hills"], steps=1).plan
    expected_texts = {PromptRole.SOURCE: plan.caption, PromptRole.TARGET: plan.repaint_prompt}
    assert sdxl_editor.backend.texts == expected_texts
    assert "red hat" in plan.repaint_prompt and "fog" not in plan.repaint_prompt
    assert '"air"' in plan.look.to_json()


@pytest.mark.parametrize("mode", ["fast", "paper"])
def test_pin_replaced_by_a_user_prompt_is_reported(editor, mode):
    plan = editor.plan(CAT, "awe", pin="red hat", prompt="a lynx", repaint=True, mode=mode)
    assert plan.repaint_prompt == "a lynx"
    assert 'The pinned "red hat" is not used: your prompt replaces ours.' in plan.note


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "rocket"])
@pytest.mark.parametrize("emotion", ["sadness", "awe"])
@pytest.mark.parametrize("word", ["rain", "fog"])
def test_pinned_weather_is_selected_unless_it_is_rain_indoors(editor, photos, name, emotion, word):
    plan = editor.plan(to_channels_last(photos[name]), emotion, pin=word)
    is_rain_indoors = word == "rain" and name != "rocket"
    assert any(word in cue.text for cue in plan.cues) != is_rain_indoors


@pytest.mark.parametrize("mode", ["fast", "paper"])
def test_sdxl_receives_the_language_models_sentence(sdxl_pipeline, perceiver, mode):
    sentence = "a menacing cat with a sinister stare, eerie cold light, creepy horror dread"
    language_model = SimpleNamespace(name="a fake model", generate_reply=lambda *_: sentence)
    backend = RecordingBackend(sdxl_pipeline)
    editor = Editor(backend, perceiver=perceiver, language_model=language_model)
    plan = editor.edit(CAT, "fear", mode=mode, steps=1).plan
    assert backend.texts[PromptRole.TARGET] == plan.repaint_prompt == sentence


def test_language_model_without_a_repaint_is_reported_as_unused(perceiver):
    editor = Editor(perceiver=perceiver, language_model=SimpleNamespace(name="a fake model"))
    assert "The language model is not used" in editor.plan(CAT, "fear").note


def test_caption_noun_absent_from_the_photo_is_reported(editor):
    assert '"woman" was not found' in editor.plan(CAT, "awe", caption="a woman").note
    assert editor.plan(CAT, "awe", caption="a kitten").note == ""


def test_cached_inversion_saves_evaluations_and_changes_no_pixel(sdxl_editor, sdxl_pipeline):
    first, second = (sdxl_editor.edit(CAT, emotion, steps=4) for emotion in ("awe", "fear"))
    new_editor = Editor(RecordingBackend(sdxl_pipeline), perceiver=sdxl_editor.perceiver)
    uncached = new_editor.edit(CAT, "fear", steps=4)
    assert (first.evaluations, second.evaluations, uncached.evaluations) == (11, 8, 11)
    assert second.pixels.equal(uncached.pixels) and not second.pixels.requires_grad
    assert sdxl_editor.edit(CAT, "fear", steps=4, caption="a fox").evaluations == 11


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"strength": 0}, "the strength is 0"),
        (
            {"mask": np.pad(np.ones((60, 60)), ((90, 362), (195, 257))), "spare_people": True},
            "spare_people",
        ),
        ({"protect": np.ones((512, 512))}, "excluded by protect"),
        ({"mask": np.tri(512), "protect": np.tri(512)}, "excluded by protect"),
        ({"protect": np.ones((512, 512)), "instruct": True, "whole_frame": True}, "whole photo"),
    ],
)
def test_skipped_repaint_is_reported_with_its_reason(editor, options, reason):
    result = editor.edit(data.astronaut(), "sadness", repaint=True, **options)
    assert "Nothing was repainted" in result.note and reason in result.note
    assert result.plan.repaint_prompt is None and result.evaluations == 0
    assert all(cue.by == "atmosphere" for cue in result.plan.cues)


def test_match_of_one_photo_lists_no_common_tone(editor):
    plan = editor.plan(CAT, match=editor.match([CAT]))
    assert not plan.cues and "`match` changed nothing" in plan.note


def find_repainted_objects(editor, mask, caption):
    plan = editor.plan(data.astronaut(), "sadness", mask=mask, caption=caption, repaint=True)
    return {cue.on for cue in plan.cues if cue.by == "repaint"}


def test_undetected_caption_nouns_get_no_cues_outside_the_masked_object(editor):
    mask = np.zeros((512, 512))
    mask[60:400, 130:300] = 1
    assert find_repainted_objects(editor, mask, "a woman beside a bench in a field") == {"woman"}


def test_masked_object_gets_cues_when_the_caption_uses_a_proper_name(editor):
    mask = np.zeros((512, 512))
    mask[:, :370] = 1
    assert "person" in find_repainted_objects(editor, mask, "Zelda in a field")
