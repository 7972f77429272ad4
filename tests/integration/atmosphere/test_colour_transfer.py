"""The `like` and `match` options, on real photos."""

import pytest
import torch
from support.synthetic_scene import make_colour

from emokgedit import EmoKGEditError
from emokgedit.atmosphere.colour_transfer import ToneStatistics
from emokgedit.atmosphere.match import is_video_clip
from emokgedit.imaging.colour import compute_luminance, linear_to_oklab, srgb_to_linear
from emokgedit.imaging.filters import box_blur
from emokgedit.photos.photo import Photo


@pytest.fixture(scope="module")
def flickering_frames(photos):
    """Four noisy frames of a pan, with the exposure reduced in every second one."""
    generator = torch.Generator().manual_seed(0)
    frames = [photos["rocket"][..., x : x + 600] * (1 - 0.15 * (x % 2)) for x in range(4)]
    return [
        (frame + 0.01 * torch.randn(frame.shape, generator=generator)).clamp(0, 1)
        for frame in frames
    ]


@pytest.fixture(scope="module")
def clip_match(editor, flickering_frames):
    return editor.match([Photo(frame) for frame in flickering_frames])


def measure_flicker(frames):
    """Return the mean change of the blurred luminance between consecutive `frames`."""
    luminances = torch.stack([box_blur(compute_luminance(frame), 20) for frame in frames])
    return luminances.diff(dim=0).abs().mean()


def test_like_transfers_the_reference_light_and_sky(editor, photos):
    source = photos["rocket"]
    reference = editor.edit(Photo(source.flip(-1)), "anger").buffer
    result = editor.edit(Photo(source), like=Photo(reference))
    texts = [cue.text for cue in result.plan.cues]
    assert texts == ["the reference's light", "the reference's sky"]
    error_before, error_after = (
        box_blur(image - reference.flip(-1), 20).abs().mean() for image in (source, result.buffer)
    )
    assert error_after < 0.4 * error_before


def test_like_with_the_same_photo_is_nearly_the_identity(editor, photos):
    result = editor.edit(Photo(photos["coffee"]), like=Photo(photos["coffee"]))
    assert (result.buffer - photos["coffee"]).abs().mean() < 0.005


def test_green_reference_tints_the_background_but_not_skin(editor, photos):
    reference = (photos["coffee"].mean(0) * make_colour(0.7, 1, 0.7)).lerp(photos["coffee"], 0.3)
    result = editor.edit(Photo(photos["astronaut"]), like=Photo(reference))
    redness = linear_to_oklab(srgb_to_linear(result.buffer))[1]
    face, wall = redness[110:140, 200:250].mean(), redness[20:60, 300:340].mean()
    assert wall < -0.01 and face > 0


def test_match_reduces_the_tone_difference_within_a_set(editor, photos):
    def measure_tone_distance(pair):
        first, second = (
            ToneStatistics.from_layers(editor.analyze(photo).located_region.layers).land
            for photo in pair
        )
        return (first - second)[:-1].norm()

    sources = [
        Photo(photos["astronaut"] * make_colour(1, 0.85, 0.7)),
        Photo(photos["astronaut"][:, :400, 60:].flip(-1) * make_colour(0.55, 0.62, 0.7)),
    ]
    match = editor.match(sources)
    assert not match.is_video_clip
    results = [Photo(editor.edit(photo, match=match).buffer) for photo in sources]
    assert measure_tone_distance(results) < 0.3 * measure_tone_distance(sources)


def test_match_gives_different_photos_the_same_tone_cues(editor, photos):
    match = editor.match(sources := [Photo(image) for image in photos.values()])
    first, *others = (
        [cue.text for cue in editor.plan(photo, "fear", match=match).cues if cue.type == "tone"]
        for photo in sources
    )
    assert first and all(texts == first for texts in others)


def test_editor_match_rejects_an_empty_list(editor):
    with pytest.raises(EmoKGEditError, match="no photos"):
        editor.match([])


def test_pan_is_detected_as_a_clip_and_unrelated_photos_are_not(flickering_frames, photos):
    assert is_video_clip(flickering_frames) and not is_video_clip(list(photos.values()))


@pytest.mark.parametrize("emotion", ["awe", "sadness"])
def test_matched_clip_has_constant_cues_and_less_flicker(
    editor, flickering_frames, clip_match, emotion
):
    results = [editor.edit(Photo(frame), emotion, match=clip_match) for frame in flickering_frames]
    assert len({tuple(cue.text for cue in result.plan.cues) for result in results}) == 1
    flicker = measure_flicker([result.buffer for result in results])
    assert flicker < 0.4 * measure_flicker(flickering_frames)
