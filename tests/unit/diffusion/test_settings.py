"""Overrides and per-step schedules of `SamplerSettings`."""

from dataclasses import replace

from emokgedit.diffusion.settings import SamplerSettings


def test_zero_override_keeps_preset_value():
    settings = SamplerSettings()
    assert settings.apply_overrides(steps=4, start=0, guidance=0) == replace(settings, steps=4)


def test_attention_transfer_applies_to_first_steps():
    settings = SamplerSettings(steps=10, attention_steps=0.3)
    assert [index for index in range(10) if settings.get_attention_blocks(index)] == [0, 1, 2]


def test_harmonisation_applies_to_last_steps():
    settings = SamplerSettings(steps=10, harmonise_steps=0.2)
    assert [index for index in range(10) if settings.is_harmonisation_step(index)] == [8, 9]
