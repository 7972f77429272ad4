"""The vision-language model that rewrites prompts and proposes cues."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor

from ..core.errors import EmoKGEditError
from ..imaging.conversion import to_pillow
from .models import Models, PretrainedModel


class LanguageModel(Protocol):
    """A chat model that accepts an image."""

    name: str

    def generate_reply(self, instruction: str, request: str, image: Tensor, max_tokens: int) -> str:
        """Return the reply to `request` and `image` [3, H, W] in 0..1.

        `instruction` is the system prompt.
        """
        ...


class TransformersLanguageModel:
    """A `LanguageModel` that `transformers` loads from a hub id or a directory."""

    def __init__(
        self, name: str, models: Models, token_callback: Callable[[], None] = lambda: None
    ) -> None:
        """Load the model `name`. `token_callback` runs after each token and may raise to cancel."""
        import transformers

        self.model = PretrainedModel(name, "AutoModelForImageTextToText", is_large=True)
        self.name, self.models, self.token_callback = self.model.name, models, token_callback
        directory = models.locate_model(self.model)
        try:
            self.processor: Any = transformers.AutoProcessor.from_pretrained(directory)
            models.get_network(self.model)
        except (OSError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise EmoKGEditError(f"{name} is not a vision-language model: {reason}") from error

    def generate_reply(self, instruction: str, request: str, image: Tensor, max_tokens: int) -> str:
        """Greedily decode up to `max_tokens` for `request` and `image` [3, H, W] in 0..1."""
        user_content = [
            {"type": "image", "image": to_pillow(image)},
            {"type": "text", "text": request},
        ]
        messages = [
            {"role": "system", "content": [{"type": "text", "text": instruction}]},
            {"role": "user", "content": user_content},
        ]
        network = self.models.get_network(self.model)
        inputs = self.processor.apply_chat_template(
            messages,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(self.models.device, dtype=network.dtype)

        def run_token_callback(token_ids: Tensor, *_: Any, **__: Any) -> Tensor:
            """Call `token_callback`, and return False per sequence to continue decoding."""
            self.token_callback()
            return torch.zeros(len(token_ids), dtype=torch.bool, device=token_ids.device)

        output = network.generate(
            **inputs,
            max_new_tokens=max_tokens,
            do_sample=False,
            stopping_criteria=[run_token_callback],
        )
        prompt_length = inputs["input_ids"].shape[1]
        return self.processor.decode(output[0, prompt_length:], skip_special_tokens=True).strip()
