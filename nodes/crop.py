"""The Emotion Crop node."""

from dataclasses import replace

from comfy_api.latest import io
from torch import Tensor

from ..imaging.layout import to_channels_last
from ..stitching.crop import crop_region
from .conversions import broadcast_masks, escape_prompt, to_single_photo
from .inputs import create_resolution_input, mark_advanced
from .link_types import PLACEMENT, SCENE
from .link_validation import LinkValidator
from .region import SceneLink, describe_scene
from .schema import create_schema


class EmotionCrop(io.ComfyNode):
    """Crops the region with a context margin, and describes the scene inside the mask."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionCrop",
            "Emotion Crop",
            "Cuts out the region with its context, at a size that SDXL was trained for.",
            inputs=[
                io.Image.Input("image", tooltip="The photo, from Emotion Region."),
                io.Mask.Input(
                    "mask",
                    tooltip="From Emotion Region, or your own. The prompts are about what lies in it.",
                ),
                SCENE.Input("scene", tooltip="From Emotion Region."),
                create_resolution_input(),
                mark_advanced(
                    io.Boolean.Input(
                        "whole_frame",
                        default=False,
                        tooltip="Send the whole photo and take all of it back, as the paper does.",
                    )
                ),
            ],
            outputs=[
                io.Image.Output(
                    display_name="image", tooltip="For VAE Encode, and any ControlNet."
                ),
                io.Mask.Output(display_name="mask", tooltip="For DSEE Sampler."),
                io.String.Output(
                    display_name="caption", tooltip="Encode it as the DSEE nodes' source."
                ),
                SCENE.Output(display_name="scene", tooltip="For KG Retrieve."),
                PLACEMENT.Output(display_name="placement", tooltip="For Emotion Stitch."),
            ],
            hidden=LinkValidator.HIDDEN_INPUTS,
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        mask: Tensor,
        scene: SceneLink,
        resolution: int = 1024,
        whole_frame: bool = False,
    ) -> io.NodeOutput:
        LinkValidator(cls).check_same_frame(
            "image", "scene", "Connect the output of Emotion Region that is named image."
        )
        content_box = scene.region.photo.content_box
        photo = replace(to_single_photo(image, "EmotionCrop"), known_content_box=content_box)
        region = scene.region.replace_mask(broadcast_masks(mask, 1)[0], whole_frame)
        placement = crop_region(photo.content, region, resolution)
        scene = describe_scene(region, scene.graph)
        return io.NodeOutput(
            to_channels_last(placement.crop)[None],
            placement.mask[None],
            escape_prompt(scene.description.crop_caption),
            scene,
            (placement, photo),
        )
