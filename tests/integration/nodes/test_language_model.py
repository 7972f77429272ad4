"""The language models that the Emotion Language Model node creates."""

from unittest.mock import Mock, create_autospec

import comfy.model_management
import comfy.sd
import pytest

from emokgedit.core.errors import EmoKGEditError
from emokgedit.nodes.language_model import EmotionLanguageModel


@pytest.fixture
def mock_clip():
    """A mock of ComfyUI's CLIP object, because text-generating models are too large for tests."""
    return create_autospec(comfy.sd.CLIP, instance=True)


def test_interrupt_stops_generation_within_one_token(photos):
    model = EmotionLanguageModel.execute("HuggingFaceTB/SmolVLM-256M-Instruct")[0]
    model.processor.image_processor.do_image_splitting = False
    token_count = 0

    def interrupt_at_second_token(*_):
        nonlocal token_count
        token_count += 1
        comfy.model_management.interrupt_current_processing(token_count == 2)

    hook = model.models.get_network(model.model).register_forward_hook(interrupt_at_second_token)
    with hook, pytest.raises(comfy.model_management.InterruptProcessingException):
        model.generate_reply("Be thorough.", "Describe the photo at length.", photos["coffee"], 50)
    assert token_count == 2


def test_clip_receives_channels_last_image_and_decodes_greedily(mock_clip, photos):
    mock_clip.cond_stage_model = Mock()
    mock_clip.decode.return_value = "a sentence"
    model = EmotionLanguageModel.execute("", mock_clip)[0]
    assert model.generate_reply("Be brief.", "A (cat)", photos["coffee"], 30) == "a sentence"
    assert mock_clip.tokenize.call_args.kwargs["image"].shape == (1, 400, 600, 3)
    mock_clip.generate.assert_called_once_with(
        mock_clip.tokenize.return_value, do_sample=False, max_length=30
    )


def test_clip_without_text_generation_is_rejected(mock_clip):
    mock_clip.cond_stage_model = object()
    with pytest.raises(EmoKGEditError, match="cannot generate text"):
        EmotionLanguageModel.execute("", mock_clip)
