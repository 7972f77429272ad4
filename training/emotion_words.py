"""Zero-shot emotion directions in the text encoder's embedding space."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ..core.emotions import EMOTIONS

_EMOTION_WORDS = {
    "amusement": "amusement fun playful funny happy",
    "awe": "awe wonder majestic breathtaking magnificent",
    "contentment": "contentment peaceful calm cosy serene",
    "excitement": "excitement thrilling energetic exciting joyful",
    "anger": "anger angry rage furious aggressive",
    "disgust": "disgust disgusting gross filthy revolting",
    "fear": "fear scary creepy horror frightening",
    "sadness": "sadness sad lonely melancholy sorrow",
}
_PROMPT_TEMPLATES = ("{}", "a photo that feels {}", "an art photograph about {}")


def compute_word_directions(embed_texts: Callable[[Sequence[str]], Tensor]) -> Tensor:
    """Return unit vectors [8, D]: each emotion's mean prompt embedding minus the overall mean."""
    prompt_groups = (
        [
            template.format(word)
            for word in _EMOTION_WORDS[emotion].split()
            for template in _PROMPT_TEMPLATES
        ]
        for emotion in EMOTIONS
    )
    means = torch.stack([embed_texts(prompts).mean(0) for prompts in prompt_groups])
    return functional.normalize(means - means.mean(0), dim=-1)
