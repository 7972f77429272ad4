"""Crop, encode, sample, decode and stitch, with SDXL's real VAE and a known edit."""

from functools import partial

import pytest
import torch
from support.known_edit import (
    KNOWN_EDITS,
    KnownEditBackend,
    create_noisy_photo,
    evaluate_known_edit,
)

from emokgedit import Editor


def apply_all_edits(image, x):
    for apply_edit in KNOWN_EDITS.values():
        image = apply_edit(image, x)
    return image


@pytest.fixture(scope="module")
def evaluate_edit(perceiver):
    """Return a function from an edit function to its `KnownEditMetrics`."""
    backend = KnownEditBackend(256)
    editor = Editor(backend, perceiver=perceiver)
    return partial(evaluate_known_edit, editor, backend, create_noisy_photo(700))


@pytest.fixture(scope="module")
def combined_edit_metrics(evaluate_edit):
    with torch.no_grad():
        return evaluate_edit(apply_all_edits)


def test_edit_keeps_its_magnitude_at_full_size(combined_edit_metrics):
    assert 0.95 < combined_edit_metrics.applied_fraction < 1.05


def test_stitched_edit_has_no_visible_seam(combined_edit_metrics):
    assert combined_edit_metrics.seam_error < 1.5


def test_tone_outside_the_mask_is_preserved(combined_edit_metrics):
    assert combined_edit_metrics.tone_shift < 1


def test_effective_repaint_is_not_reported_as_unchanged(combined_edit_metrics):
    assert "unchanged" not in combined_edit_metrics.note


def test_identity_repaint_is_reported_as_nearly_unchanged(evaluate_edit):
    assert "nearly unchanged" in evaluate_edit(KNOWN_EDITS["identity"]).note
