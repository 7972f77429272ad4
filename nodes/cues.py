"""The Cue Transfer node."""

from typing import Any

from comfy_api.latest import io

from ..kg.retrieval import Subgraph
from ..networks.language_model import LanguageModel
from ..perception.region.region import Region
from ..pipeline.modes import EditMode, get_sampler_preset
from ..pipeline.option_types import OptionGroup
from ..pipeline.options import EditOptions
from ..pipeline.request import Request
from ..pipeline.stages.planning import plan_edit
from .conversions import escape_prompt
from .inputs import create_language_model_input
from .link_types import CUES, SUBGRAPH
from .models import get_shared_models
from .option_inputs import convert_inputs, create_inputs, create_option_input
from .schema import create_schema
from .ui_payloads import create_cues_entry, create_ui_payload


class CueTransfer(io.ComfyNode):
    """Selects cues from a retrieved subgraph, and composes the prompts and the instruction."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "CueTransfer",
            "Cue Transfer",
            "Chooses the cues that suit this photo, and writes the prompts.",
            inputs=create_inputs(
                [
                    SUBGRAPH.Input("subgraph", tooltip="From KG Retrieve."),
                    create_option_input("seed", tooltip="Another seed selects other cues."),
                    "ban",
                    "pin",
                    create_language_model_input(),
                    create_option_input("prompt", advanced=None),
                    io.Boolean.Input(
                        "paper",
                        default=False,
                        optional=True,
                        tooltip="Choose as the paper does: the best by its score, with poses and camera views, and all for the repaint.",
                    ),
                ],
                appended_groups=[OptionGroup.CUES],
                excluded_options=["mode"],
            ),
            outputs=[
                io.String.Output(
                    display_name="prompt",
                    tooltip="The whole sentence, atmosphere included, for paper mode.",
                ),
                io.String.Output(
                    display_name="local_prompt",
                    tooltip="The caption with its objects' cues. Encode it as DSEE Sampler's positive.",
                ),
                CUES.Output(display_name="cues", tooltip="For Emotion Atmosphere."),
                io.String.Output(display_name="explanation"),
                io.String.Output(
                    display_name="instruction",
                    tooltip="What to change and what must stay, for an editor that takes an instruction.",
                ),
            ],
        )

    @classmethod
    def execute(
        cls,
        subgraph: tuple[Region, Subgraph],
        language_model: LanguageModel | None = None,
        paper: bool = False,
        **inputs: Any,
    ) -> io.NodeOutput:
        region, retrieved_subgraph = subgraph
        keywords, _ = convert_inputs(inputs)
        options = EditOptions(mode="paper" if paper else "fast", **keywords)
        mode = EditMode.SDXL_PAPER if paper else EditMode.SDXL_REGION
        preset = get_sampler_preset(mode, options)
        request = Request(region.photo, options, mode, region.options, preset)
        plan = plan_edit(request, region, retrieved_subgraph, get_shared_models(), language_model)
        return io.NodeOutput(
            escape_prompt(plan.prompt),
            escape_prompt(plan.local_prompt),
            plan,
            plan.format_explanation(),
            escape_prompt(plan.instruction),
            ui=create_ui_payload(create_cues_entry, [plan]),
        )
