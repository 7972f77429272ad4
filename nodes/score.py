"""The Emotion Score node."""

from comfy_api.latest import io
from torch import Tensor

from ..core.emotions import EMOTIONS, Target
from ..imaging.layout import to_channels_last
from ..kg.graph import KnowledgeGraph
from ..perception.emotion.scores import format_scores, get_top_emotion
from ..perception.visualisation import draw_attention, draw_causes
from .conversions import iterate_photos, to_photos
from .inputs import create_graph_input, create_recogniser_input, create_text_input
from .models import create_editor
from .schema import create_schema
from .ui_payloads import PanelEntry, create_scores_entry, create_ui_payload


class EmotionScore(io.ComfyNode):
    """Recognises each photo's emotion, attributes it to objects and compares it with `before`."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionScore",
            "Emotion Score",
            "How each photo feels, what each thing in it adds to that, and how far an edit moved it.",
            inputs=[
                io.Image.Input("image", tooltip="One photo or a batch."),
                io.Image.Input(
                    "before",
                    optional=True,
                    tooltip="The unedited photo, to compare with on a slider.",
                ),
                create_recogniser_input(),
                create_graph_input(),
                create_text_input(
                    "target",
                    "The emotion or mood that the edit was meant to have. If empty, the one that gained most.",
                ),
            ],
            outputs=[
                *(io.Float.Output(display_name=name, is_output_list=True) for name in EMOTIONS),
                io.Image.Output(
                    display_name="attention",
                    is_output_list=True,
                    tooltip="SOLVER's weights, as in its paper. They do not show the cause.",
                ),
                io.String.Output(display_name="summary", is_output_list=True),
                io.Image.Output(
                    display_name="causes",
                    is_output_list=True,
                    tooltip="Each thing, with what the likeliest emotion loses when it is greyed out.",
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        before: Tensor | None = None,
        recogniser: str = "small",
        graph: KnowledgeGraph | None = None,
        target: str = "",
    ) -> io.NodeOutput:
        editor = create_editor(graph)
        perceiver = editor.perceiver
        parsed_target = Target.parse(target) if target.strip() else None
        scenes, scores, causes = [], [], []
        for photo, _ in iterate_photos(editor, image):
            [(_, photo_scores)] = perceiver.compute_scores([photo.thumbnail], recogniser)
            scene = editor.analyze(photo).description.scene
            scenes.append(scene)
            scores.append(photo_scores)
            causes.append(perceiver.compute_causes(scene, get_top_emotion(photo_scores)))
        thumbnails = [] if before is None else [photo.thumbnail for photo in to_photos(before)]
        baselines = perceiver.compute_scores(thumbnails, recogniser)
        note = perceiver.describe_fallback(recogniser)

        def create_entry(index: int) -> PanelEntry:
            # A shorter `before` batch repeats its last photo.
            baseline = baselines[min(index, len(baselines) - 1)] if baselines else None
            scored_scene = scenes[index], scores[index]
            return create_scores_entry(scored_scene, baseline, causes[index], parsed_target, note)

        return io.NodeOutput(
            *([photo_scores[emotion] for photo_scores in scores] for emotion in EMOTIONS),
            [to_channels_last(draw_attention(scene))[None] for scene in scenes],
            list(map(format_scores, scores)),
            [to_channels_last(overlay)[None] for overlay in map(draw_causes, scenes, causes)],
            ui=create_ui_payload(create_entry, range(len(scenes))),
        )
