"""The Emotion Contact Sheet node."""

from comfy_api.latest import io
from torch import Tensor

from ..imaging.contact_sheet import make_contact_sheet
from ..imaging.layout import to_channels_last
from .conversions import split_image_batch
from .schema import create_schema


class EmotionContactSheet(io.ComfyNode):
    """Arranges images in a labelled grid."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionContactSheet",
            "Emotion Contact Sheet",
            "Lays pictures out in a labelled grid.",
            inputs=[
                io.Image.Input("images", tooltip="A batch or a list."),
                io.Int.Input("columns", default=4, min=1, max=32, tooltip="Pictures in a row."),
                io.String.Input(
                    "labels",
                    optional=True,
                    force_input=True,
                    tooltip="A list with one for each picture.",
                ),
            ],
            outputs=[io.Image.Output(display_name="sheet")],
            is_input_list=True,
        )

    @classmethod
    def execute(
        cls, images: list[Tensor], columns: list[int], labels: list[str] | None = None
    ) -> io.NodeOutput:
        tiles = [image for batch in images for image in split_image_batch(batch)]
        return io.NodeOutput(
            to_channels_last(make_contact_sheet(tiles, labels or [], columns[0]))[None]
        )
