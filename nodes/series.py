"""The Emotion Series node."""

from comfy_api.latest import io

from ..core.emotions import EMOTIONS
from .option_inputs import create_option_input
from .schema import create_schema


class EmotionSeries(io.ComfyNode):
    """Outputs lists of emotions and seeds, so that downstream nodes run once per item."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionSeries",
            "Emotion Series",
            "Lists that make the nodes after them run once for each item.",
            inputs=[
                create_option_input("seed", tooltip="The first seed of the list."),
                io.Int.Input("count", default=4, min=1, max=64, tooltip="How many seeds."),
            ],
            outputs=[
                io.String.Output(
                    display_name="emotions",
                    is_output_list=True,
                    tooltip="All eight, for the blend of Emotion Edit or KG Retrieve.",
                ),
                io.Int.Output(
                    display_name="seeds",
                    is_output_list=True,
                    tooltip="For the seed of Cue Transfer.",
                ),
            ],
        )

    @classmethod
    def execute(cls, seed: int, count: int) -> io.NodeOutput:
        return io.NodeOutput(list(EMOTIONS), list(range(seed, seed + count)))
