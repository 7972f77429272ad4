"""Accuracy of the critic on model-labelled pairs of a cue and an object.

The model that labelled critic_pairs.csv had no access to the critic's rules.
"""

import csv
from pathlib import Path

import torch

from emokgedit.core.vocabulary import Vocabulary
from emokgedit.cues.critic import check_plausibility
from emokgedit.kg.storage import load_shipped_graph
from emokgedit.networks.models import Models
from emokgedit.perception.embeddings import embed_texts
from emokgedit.training.vocabulary import format_noun_prompt

from ..common.console import create_parser

_PAIRS_PATH = Path(__file__).with_name("critic_pairs.csv")


def find_noun_indices(vocabulary: Vocabulary, names: set[str]) -> dict[str, int]:
    """Map each of `names` to its noun in `vocabulary`, or to the nearest noun by embedding."""
    unknown_names = sorted(names - vocabulary.noun_indices.keys())
    embeddings = embed_texts(Models(), [format_noun_prompt(name) for name in unknown_names])
    nearest_indices = (embeddings @ vocabulary.noun_embeddings.T).argmax(-1).tolist()
    return vocabulary.noun_indices | dict(zip(unknown_names, nearest_indices, strict=True))


@torch.no_grad()
def main() -> None:
    """Print the critic's accuracy on the implausible pairs and on the plausible pairs."""
    create_parser(__doc__).parse_args()
    vocabulary = load_shipped_graph().vocabulary
    pairs = list(csv.DictReader(_PAIRS_PATH.read_text("utf-8").splitlines()))
    noun_indices = find_noun_indices(vocabulary, {pair["object"] for pair in pairs})

    def is_rejected(cue: str, object_name: str) -> bool:
        category = vocabulary.nouns[noun_indices[object_name]].kind
        tags = vocabulary.categories[category].traits | {category}
        return bool(check_plausibility(cue, object_name, tags))

    for label, description in (("no", "Implausible, rejected"), ("yes", "Plausible, accepted")):
        correct = [
            is_rejected(pair["cue"], pair["object"]) == (label == "no")
            for pair in pairs
            if pair["plausible"] == label
        ]
        print(
            f"{description}: {sum(correct)} of {len(correct)} ({sum(correct) / len(correct):.1%})"
        )
