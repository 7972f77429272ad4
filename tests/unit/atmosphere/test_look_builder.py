"""Merging two looks."""

from emokgedit.atmosphere.effects import Air, Sky
from emokgedit.atmosphere.look import Look
from emokgedit.atmosphere.look_builder import merge_looks


def test_merged_amounts_are_summed_and_clamped():
    merged = merge_looks(Look(warmth=0.2, contrast=0.8), Look(warmth=0.3, contrast=0.8))
    assert (merged.warmth, merged.contrast) == (0.5, 1)


def test_only_non_default_values_override_the_base():
    merged = merge_looks(Look(pivot=0.3, horizon=0.7), Look(pivot=0.6))
    assert (merged.pivot, merged.horizon) == (0.6, 0.7)


def test_merged_effects_prefer_the_override_and_keep_application_order():
    merged = merge_looks(Look(effects=(Air(0.1),)), Look(effects=(Sky(1), Air(0.9))))
    assert merged.effects == (Sky(1), Air(0.9))
