"""A fixture that runs cue selection and prompt composition on the sample photos."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import pytest

from emokgedit.core.emotions import Target
from emokgedit.cues.cue import CueOptions, Rejection
from emokgedit.cues.prompts import PromptSet
from emokgedit.cues.scene_tags import compute_scene_tags
from emokgedit.cues.selection import select_cues
from emokgedit.cues.treatments import SceneContext
from emokgedit.kg.retrieval import Subgraph, retrieve_subgraph
from emokgedit.perception.region.description import describe_region


class CueTransfer(NamedTuple):
    """The intermediate and final results of cue transfer for one photo and target."""

    subgraph: Subgraph
    prompts: PromptSet
    rejected: tuple[Rejection, ...]


@pytest.fixture(scope="session")
def transfer_cues(graph, perceiver, analyses):
    """Return a function that selects the repaint's cues, without a treatment, as a `CueTransfer`.

    `scene_fields` overrides the detected scene, and other keywords are fields of `CueOptions`.
    """

    @cache
    def describe_photo(name, caption, **scene_fields):
        region = analyses[name].located_region
        region = replace(
            region,
            detected_scene=replace(region.detected_scene, **scene_fields),
            options=replace(region.options, caption=caption),
        )
        tags = compute_scene_tags(region.layers)
        description = describe_region(region, perceiver.detector.label_classifier)
        return description, SceneContext(tags, tags, region.detected_scene.embedding)

    def transfer_cues(name, emotion, caption="", graph=graph, scene_fields=None, **option_fields):
        description, context = describe_photo(name, caption, **scene_fields or {})
        subgraph = retrieve_subgraph(graph, description, Target.parse(emotion))
        options = CueOptions(has_fixed_look=True, **option_fields)
        selection = select_cues(subgraph, options, context, perceiver.models)
        prompts = PromptSet(description, selection.cues, selection.replacement_nouns)
        return CueTransfer(subgraph, prompts, selection.rejected)

    return transfer_cues
