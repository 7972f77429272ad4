"""The only package that imports ComfyUI: the node schemas, and adapters for its models."""

from comfy_api.latest import ComfyExtension, io

from .atmosphere import EmotionAtmosphere
from .blend import EmotionBlend
from .contact_sheet import EmotionContactSheet
from .crop import EmotionCrop
from .cues import CueTransfer
from .edit import EmotionEdit
from .external_editor import EmotionFinish, EmotionPlan
from .graph import KGLoader, KGRetrieve
from .language_model import EmotionLanguageModel
from .looks import EmotionLoadLook, EmotionSaveLook
from .metrics import EmotionMetrics
from .migrations import migrate_request
from .photos import EmotionLoadPhoto, EmotionSavePhoto
from .pick import EmotionPick
from .region import EmotionRegion
from .sampler import DSEEInvert, DSEESampler
from .score import EmotionScore
from .series import EmotionSeries
from .stitch import EmotionStitch


class EmoKGEditExtension(ComfyExtension):
    """The extension through which ComfyUI registers the EmoKGEdit nodes."""

    async def on_load(self) -> None:
        """Register the workflow migration with the server."""
        from server import PromptServer

        PromptServer.instance.add_on_prompt_handler(migrate_request)

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [
            EmotionEdit,
            EmotionPlan,
            EmotionFinish,
            EmotionRegion,
            EmotionCrop,
            KGRetrieve,
            CueTransfer,
            DSEEInvert,
            DSEESampler,
            EmotionStitch,
            EmotionAtmosphere,
            EmotionScore,
            EmotionPick,
            EmotionMetrics,
            EmotionBlend,
            EmotionSeries,
            EmotionContactSheet,
            KGLoader,
            EmotionLanguageModel,
            EmotionLoadLook,
            EmotionSaveLook,
            EmotionLoadPhoto,
            EmotionSavePhoto,
        ]
