"""Emotion recognition: SOLVER, the recogniser ensemble, and per-object attribution."""
