"""The Emotion Blend node."""

from comfy_api.latest import io

from ..core.emotions import EMOTIONS, Target
from .schema import create_schema


class EmotionBlend(io.ComfyNode):
    """Formats one weight per emotion as a `blend` string."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionBlend",
            "Emotion Blend",
            "Mixes emotions with sliders, for the blend input of Emotion Edit, KG Retrieve or Emotion Pick.",
            inputs=[
                io.Float.Input(
                    name,
                    default=float(name == "awe"),
                    min=0,
                    max=1,
                    step=0.05,
                    tooltip=f"How much {name}.",
                )
                for name in EMOTIONS
            ],
            outputs=[io.String.Output(display_name="blend")],
        )

    @classmethod
    def execute(cls, **weights: float) -> io.NodeOutput:
        return io.NodeOutput(
            str(Target.parse(",".join(f"{name}:{weight:f}" for name, weight in weights.items())))
        )
