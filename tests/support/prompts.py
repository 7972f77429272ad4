"""Predicates on generated prompts."""


def contains_cue(text, cue):
    """Return whether `text` contains each phrase of `cue`. Prompts merge "with ..." phrases."""
    return all(phrase in text for phrase in cue.text.removeprefix("with ").split(" and "))
