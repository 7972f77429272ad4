"""Rewriting the local prompt with a language model, and validating its reply."""

from types import SimpleNamespace

import pytest

from emokgedit.cues.cue import CueOptions
from emokgedit.cues.rewriting import check_rewritten_prompt, rewrite_prompt
from emokgedit.networks.language_model import TransformersLanguageModel

VALID_SENTENCE = "a menacing cat with a sinister stare, eerie cold light, creepy horror dread"


@pytest.fixture(scope="module")
def cat_transfer(transfer_cues):
    return transfer_cues("chelsea", "fear")


@pytest.fixture(scope="module")
def rewrite_cat_prompt(cat_transfer, perceiver):
    """Return a function that calls `rewrite_prompt` for the cat photo with a language model."""
    subgraph, prompts, _ = cat_transfer
    return lambda model: rewrite_prompt(prompts, model, subgraph, perceiver.models, CueOptions())


@pytest.fixture(scope="module")
def small_language_model(perceiver, language_model_directory):
    return TransformersLanguageModel(str(language_model_directory), perceiver.models)


def create_fake_model(reply):
    return SimpleNamespace(name="a fake model", generate_reply=lambda *_: reply)


@pytest.mark.parametrize(
    ("sentence", "expected_reason"),
    [
        ("an eerie glow", 'lost "cat"'),
        ("a menacing cat beside a skeleton", 'added "skeleton"'),
        ("a cat, full of fear", "names an emotion"),
        ("a cat in a cozy, inviting atmosphere", "mood"),
        pytest.param("a cat " * 60, "too long", id="120 words"),
    ],
)
def test_invalid_rewrite_is_rejected_with_a_reason(
    cat_transfer, perceiver, sentence, expected_reason
):
    subgraph, prompts, _ = cat_transfer
    reason = check_rewritten_prompt(sentence, prompts, subgraph, perceiver.models, CueOptions())
    assert expected_reason in reason


@pytest.mark.parametrize(
    ("sentence", "pinned", "is_rejected"),
    [
        ("the child terrified and screaming, beside a cat", (), True),
        ("a child who shrieks in agony, and a cat", (), True),
        ("a filthy child and a cat", (), True),
        ("a child and a cat, both horrified", (), True),
        ("a screaming child and a cat", ("screaming",), False),
        ("a watchful child and a cat", (), False),
    ],
)
def test_rewrite_that_demeans_a_child_is_rejected_unless_pinned(
    transfer_cues, perceiver, sentence, pinned, is_rejected
):
    subgraph, prompts, _ = transfer_cues("astronaut", "fear", "a child and a cat")
    options = CueOptions(pinned=pinned)
    reason = check_rewritten_prompt(sentence, prompts, subgraph, perceiver.models, options)
    assert ("was refused" in (reason or "")) == is_rejected


def test_valid_reply_is_used_without_its_reasoning_and_quotes(rewrite_cat_prompt):
    model = create_fake_model(f'<think>No skeleton.</think>\n"{VALID_SENTENCE}"\n')
    prompts, note = rewrite_cat_prompt(model)
    assert prompts.rewritten_prompt == VALID_SENTENCE
    assert note == "The prompt was written by a fake model."


def test_invalid_reply_falls_back_to_the_composed_prompt(rewrite_cat_prompt, cat_transfer):
    prompts, note = rewrite_cat_prompt(create_fake_model(f"{VALID_SENTENCE}, beside a skeleton"))
    assert prompts is cat_transfer.prompts
    assert note == 'The composer\'s prompt is used: the rewrite added "skeleton".'


def test_real_language_model_receives_the_image(small_language_model, cat_transfer):
    image = cat_transfer.prompts.description.scene.pixels
    reply = small_language_model.generate_reply("Be brief.", "What animal is this?", image, 10)
    assert "cat" in reply.lower()


def test_small_language_model_rewrite_fails_validation(
    rewrite_cat_prompt, small_language_model, cat_transfer
):
    prompts, note = rewrite_cat_prompt(small_language_model)
    assert prompts is cat_transfer.prompts
    assert note.startswith("The composer's prompt is used: the rewrite ")
