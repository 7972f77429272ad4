"""The Emotion Region node, and the value of a SCENE link."""

from typing import Any, NamedTuple

from comfy_api.latest import io
from torch import Tensor

from ..imaging.layout import to_channels_last
from ..kg.graph import KnowledgeGraph
from ..perception.region.description import RegionDescription, describe_region
from ..perception.region.region import Region
from ..perception.visualisation import draw_heat_map
from ..pipeline.option_types import OptionGroup
from ..pipeline.options import EditOptions
from ..pipeline.stages.region import create_region_options, locate_region, open_masks
from .conversions import escape_prompt, iterate_photos
from .inputs import create_graph_input, mark_advanced
from .link_types import SCENE
from .models import create_editor
from .option_inputs import convert_inputs, create_inputs
from .schema import create_schema
from .ui_payloads import create_region_entry, create_ui_payload


class SceneLink(NamedTuple):
    """The value of a SCENE link."""

    region: Region
    description: RegionDescription
    graph: KnowledgeGraph  # supplies the vocabulary of the object labels


def describe_scene(region: Region, graph: KnowledgeGraph) -> SceneLink:
    """Label the objects of `region` with the vocabulary of `graph`, and return the link value."""
    label_classifier = create_editor(graph).perceiver.detector.label_classifier
    return SceneLink(region, describe_region(region, label_classifier), graph)


class EmotionRegion(io.ComfyNode):
    """Detects the objects of each photo, and locates its emotion region."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionRegion",
            "Emotion Region",
            "Finds what is in each photo, and the part that carries its emotion.",
            inputs=create_inputs(
                [
                    io.Image.Input("image", tooltip="One photo or a batch, of any size."),
                    "mask",
                    "protect",
                    "spare_people",
                    "caption",
                    "coverage",
                    "feather",
                    mark_advanced(
                        io.Boolean.Input(
                            "largest_only",
                            default=False,
                            tooltip="Keep only the largest part, as the paper does.",
                        )
                    ),
                    create_graph_input(),
                    "depth",
                    "sky",
                ],
                appended_groups=[OptionGroup.REGION],
            ),
            outputs=[
                io.Mask.Output(
                    display_name="mask",
                    is_output_list=True,
                    tooltip="At the photo's size, for Emotion Crop.",
                ),
                io.Image.Output(display_name="heat_map", is_output_list=True),
                io.BoundingBox.Output(display_name="box", is_output_list=True),
                io.String.Output(display_name="caption", is_output_list=True),
                SCENE.Output(
                    display_name="scene",
                    is_output_list=True,
                    tooltip="For Emotion Crop, or for KG Retrieve if nothing is repainted.",
                ),
                io.Image.Output(
                    display_name="image",
                    is_output_list=True,
                    tooltip="The unedited photos one at a time: for Emotion Crop, or for Emotion Atmosphere if nothing is repainted.",
                ),
            ],
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        graph: KnowledgeGraph | None = None,
        largest_only: bool = False,
        **inputs: Any,
    ) -> io.NodeOutput:
        editor = create_editor(graph)
        keywords, mask_batches = convert_inputs(inputs)
        scenes = []
        for photo, masks in iterate_photos(editor, image, **mask_batches):
            options = EditOptions(**keywords, **masks)
            region_options = create_region_options(
                photo, options, open_masks(options), largest_only=largest_only
            )
            region = locate_region(editor.perceiver, photo, region_options)
            scenes.append(describe_scene(region, editor.graph))
        columns = zip(*map(_create_scene_outputs, scenes), strict=True)
        payload = create_ui_payload(
            lambda scene: create_region_entry(scene.region, scene.description), scenes
        )
        return io.NodeOutput(*map(list, columns), list(image.split(1)), ui=payload)


def _create_scene_outputs(scene: SceneLink) -> tuple[Any, ...]:
    """Return the `mask`, `heat_map`, `box`, `caption` and `scene` outputs for one photo."""
    region, description, _ = scene
    left, top, right, bottom = region.box
    box = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    heat_map = draw_heat_map(description.scene, region.heat)
    return (
        region.compute_photo_mask()[None],
        to_channels_last(heat_map)[None],
        box,
        escape_prompt(description.caption),
        scene,
    )
