"""Editors other than SDXL: one that the caller runs, and a diffusers pipeline."""

from pathlib import Path

import diffusers
import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data
from support.small_editors import build_klein_pipeline

from emokgedit import Editor, EmoKGEditError
from emokgedit.diffusion.backends.instruction import InstructionBackend, is_instruction_pipeline

CAT = data.chelsea()
PROTECT = np.zeros(CAT.shape[:2], bool)
PROTECT[90:140, 140:200] = True
INSTRUCTION_PIPELINES = (
    "Flux2Klein QwenImageEdit QwenImageEditPlus FluxKontext StableDiffusionInstructPix2Pix"
)
OTHER_PIPELINES = (
    "StableDiffusionXL StableDiffusionXLImg2Img StableDiffusionXLControlNet FluxFill Flux"
)


@pytest.fixture(scope="module")
def klein_directory(tmp_path_factory):
    build_klein_pipeline().save_pretrained(directory := tmp_path_factory.mktemp("klein"))
    return directory


@pytest.fixture(scope="module")
def klein_editor(klein_directory, perceiver):
    editor = Editor(klein_directory, perceiver=perceiver)
    editor.backend.resolution = 128
    return editor


@pytest.mark.parametrize("name", f"{INSTRUCTION_PIPELINES} {OTHER_PIPELINES}".split())
def test_instruction_pipeline_is_recognised_by_its_call_signature(name):
    expected = name in INSTRUCTION_PIPELINES.split()
    assert is_instruction_pipeline(getattr(diffusers, f"{name}Pipeline")) == expected


@pytest.mark.parametrize("emotion", ["fear", "amusement", "a lonely winter evening"])
def test_whole_frame_moves_the_atmosphere_cues_into_the_instruction(editor, emotion):
    crop, whole = (
        editor.plan(data.rocket(), emotion, instruct=True, whole_frame=whole_frame)
        for whole_frame in (False, True)
    )
    texts = [cue.text for cue in crop.cues if cue.by == "atmosphere"]
    assert texts and not crop.look.is_neutral and whole.look.is_neutral
    assert {cue.by for cue in whole.cues} == {"repaint"}
    assert all(text in whole.instruction and text not in crop.instruction for text in texts)
    assert whole.repaint_prompt == whole.instruction and "background" not in whole.instruction


@pytest.mark.parametrize(("strength", "expected_gain"), [(1, 0.5), (0.5, 0.75)])
def test_finish_applies_protect_and_strength(editor, strength, expected_gain):
    options = {"protect": PROTECT, "strength": strength, "whole_frame": True}
    handover = editor.hand_over(editor.plan(CAT, "fear", instruct=True, **options), 256)
    assert np.array(handover.mask).min() == 255
    result = editor.finish(handover, handover.image.point(lambda level: level // 2))
    pixels = np.array(result.image, int)
    assert np.array_equal(pixels[PROTECT], CAT[PROTECT])
    assert np.abs(pixels - CAT * expected_gain)[200:].mean() < 1.5


def test_unchanged_edit_is_reported(editor):
    handover = editor.hand_over(editor.plan(CAT, "fear", instruct=True), 256)
    assert "nearly unchanged" in editor.finish(handover, handover.image).note
    assert "unchanged" not in editor.finish(handover, ImageOps.invert(handover.image)).note


@pytest.fixture(scope="module")
def klein_run(klein_editor):
    """One render, with the token ids that were encoded and the reported progress."""
    token_ids, progress = [], []
    with klein_editor.backend.pipeline.text_encoder.register_forward_pre_hook(
        lambda _, __, kwargs: token_ids.append(kwargs["input_ids"]), with_kwargs=True
    ):
        plan = klein_editor.plan(CAT, "fear", protect=PROTECT)
        result = klein_editor.render(plan, progress=lambda *step: progress.append(step[:2]))
    return result, token_ids, progress


def test_pipeline_receives_the_instruction(klein_editor, klein_run):
    result, token_ids, _ = klein_run
    text = klein_editor.backend.pipeline.tokenizer.decode(token_ids[0][0], skip_special_tokens=True)
    assert text.strip() == result.plan.instruction


def test_pipeline_uses_its_default_step_count(klein_run):
    result, _, progress = klein_run
    assert result.evaluations == 4 and progress == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_pipeline_edit_preserves_protected_pixels(klein_run):
    result, *_ = klein_run
    assert np.array_equal(np.array(result.image)[PROTECT], CAT[PROTECT]) and result.change > 10


def test_pipeline_edit_is_reproducible(klein_editor, klein_run):
    result, *_ = klein_run
    assert klein_editor.render(result.plan).pixels.equal(result.pixels)


def test_evaluations_are_summed_over_candidates(klein_editor):
    result = klein_editor.edit(CAT, "fear", steps=2, candidates=2)
    assert result.evaluations == 4 and len(result.ratings) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"mode": "paper"}, "SDXL sampler"), ({"negative": "a"}, "no negative")],
)
def test_sdxl_option_is_rejected_for_an_instruction_editor(klein_editor, options, message):
    with pytest.raises(EmoKGEditError, match=message):
        klein_editor.edit(CAT, "fear", **options)


def test_whole_frame_is_rejected_for_sdxl(diffusers_directory):
    with pytest.raises(EmoKGEditError, match="paper mode"):
        Editor(diffusers_directory).plan(CAT, "fear", whole_frame=True)


def test_sdxl_plan_is_rejected_by_an_instruction_editor(klein_editor, editor):
    with pytest.raises(EmoKGEditError, match="another kind"):
        klein_editor.render(editor.plan(CAT, "fear", repaint=True))


def test_hand_over_rejects_a_plan_without_a_repaint(editor):
    with pytest.raises(EmoKGEditError, match="no repaint"):
        editor.hand_over(editor.plan(CAT, "fear"))


def test_edit_command_accepts_an_instruction_pipeline(run_cli, klein_directory, monkeypatch):
    monkeypatch.setattr(InstructionBackend.__init__, "__defaults__", (128,))
    command = "edit in/cat.png -e fear -o a.png --json --whole-frame --checkpoint"
    status, [record], _ = run_cli(command, klein_directory)
    assert status == 0 and record["unet_evaluations"] == 4
    assert record["repaint_prompt"] == record["instruction"]
    assert Image.open("a.png").size == (451, 300)


def test_check_command_writes_a_sheet_that_other_settings_do_not_overwrite(
    run_cli, diffusers_directory
):
    command = f"check in/cat.png --steps 2 --checkpoint {diffusers_directory}"
    status, stdout, _ = run_cli(command)
    assert status == 0
    assert all(text in stdout for text in ("change", "5 evaluations", "GB", "Prompt: a"))
    sheet = Path("emokgedit-check.png").read_bytes()
    assert Image.open("emokgedit-check.png").width > 4 * 451
    status, _, stderr = run_cli(f"{command} --guidance 9")
    assert status == 1 and "other settings" in stderr
    assert Path("emokgedit-check.png").read_bytes() == sheet
