"""`Editor`: the Python API, which loads the models and calls the pipeline stages in order."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..atmosphere.match import Match
from ..core.emotions import Target
from ..core.errors import EmoKGEditError, check_type
from ..cues.composer import TOKEN_LIMIT, estimate_token_count
from ..diffusion.backends.checkpoint import PRECISIONS, is_instruction_checkpoint, load_checkpoint
from ..diffusion.backends.instruction import InstructionBackend
from ..diffusion.backends.protocol import DiffusionBackend
from ..diffusion.denoiser import ProgressCallback
from ..diffusion.repaint import Repainter
from ..kg.graph import KnowledgeGraph
from ..kg.retrieval import retrieve_subgraph
from ..kg.storage import load_graph, load_shipped_graph
from ..kg.user_cues import add_user_cues
from ..networks.language_model import LanguageModel, TransformersLanguageModel
from ..networks.models import Models
from ..perception.emotion.scores import Scores
from ..perception.perceiver import Perceiver
from ..perception.region.description import RegionDescription, describe_region
from ..perception.region.region import MASK_ROLES, Region
from ..photos.loading import PhotoSource, open_photo
from ..photos.photo import Photo
from .analysis import Analysis
from .handover import Handover
from .keywords import expand_options
from .modes import resolve_mode
from .option_types import OptionGroup
from .options import OPTIONS, EditOptions, list_options
from .plan import Plan
from .request import Request, create_request
from .result import Result, select_best_result
from .stages.atmosphere import apply_atmosphere
from .stages.planning import plan_edit, plan_look, plan_without_perception
from .stages.region import create_region_options, estimate_layers, locate_region, open_masks
from .stages.repaint import crop_photo, repaint_crop, stitch_crop

type PathLike = str | os.PathLike[str]

_PATH_TYPES = (str, os.PathLike)
_EXACT_COUNT_THRESHOLD = (
    0.8 * TOKEN_LIMIT
)  # a shorter prompt is estimated, which avoids loading the tokenizer


class Editor:
    """Plans and renders edits. Each model is loaded on first use, and perception is cached."""

    def __init__(
        self,
        checkpoint: PathLike | DiffusionBackend | InstructionBackend | None = None,
        *,
        device: str | torch.device | None = None,
        precision: str | None = None,
        graph: PathLike | KnowledgeGraph | None = None,
        cues: PathLike | None = None,
        heads: PathLike | None = None,
        recogniser: str = "small",
        language_model: PathLike | LanguageModel | None = None,
        perceiver: Perceiver | None = None,
        repainter: Repainter | None = None,
    ) -> None:
        """Validate the arguments. Editors given one `perceiver` or `repainter` reuse its cache.

        Raise `EmoKGEditError` for an unknown `recogniser` or `precision`, or an empty path.
        """
        if recogniser not in ("small", "large"):
            raise EmoKGEditError(f"`recogniser` must be small or large, got {recogniser!r}.")
        if precision not in (None, *PRECISIONS):
            raise EmoKGEditError(
                f"`precision` must be {', '.join(PRECISIONS)} or None, got {precision!r}."
            )
        paths = {
            "checkpoint": checkpoint,
            "graph": graph,
            "cues": cues,
            "heads": heads,
            "language_model": language_model,
        }
        for name, path in paths.items():
            if path == "":
                raise EmoKGEditError(f"`{name}` must be a non-empty path or None, got ''.")
        self._precision, self._has_explicit_device = precision, bool(device or perceiver)
        self.recogniser, self.repainter = recogniser, repainter or Repainter()
        self.models = perceiver.models if perceiver else Models(device)
        self._checkpoint, self._graph, self._cues = checkpoint, graph, cues
        self._heads, self._language_model, self._perceiver = heads, language_model, perceiver

    @expand_options(EditOptions)
    def edit(self, photo: PhotoSource, options: EditOptions) -> Result:
        """Plan and render an edit of `photo`. The keywords are the fields of `EditOptions`."""
        return self.render(self._create_plan(photo, options))

    @expand_options(EditOptions)
    def plan(self, photo: PhotoSource, options: EditOptions) -> Plan:
        """Return the unrendered `Plan` for `photo`. The keywords are `EditOptions` fields."""
        return self._create_plan(photo, options)

    @torch.no_grad()
    def render(
        self, plan: Plan, candidates: int | None = None, progress: ProgressCallback | None = None
    ) -> Result:
        """Render `plan` for `candidates` consecutive cue seeds, and return the top-rated `Result`.

        `candidates` defaults to the plan's option of that name.
        """
        check_type("plan", plan, Plan, "the result of Editor.plan")
        count = plan.request.options.candidates if candidates is None else candidates
        results = (
            self._render_plan(candidate, progress) for candidate in self.candidates(plan, count)
        )
        return self.best(results) if count != 1 and plan.emotion else next(results)

    @torch.no_grad()
    def candidates(self, plan: Plan, count: int) -> Iterator[Plan]:
        """Yield `plan`, then one plan for each of the next `count - 1` cue seeds."""
        OPTIONS["candidates"].validate("candidates", count)
        yield plan
        if plan.region and plan.description and plan.emotion:
            for offset in range(1, count):
                index = plan.request.candidate_index + offset
                request = replace(plan.request, candidate_index=index)
                yield self._plan_emotion(request, plan.region, plan.description, plan.emotion)

    @torch.no_grad()
    def best(self, results: Iterable[Result]) -> Result:
        """Return the top-rated of `results`, which are edits of one photo, with all `ratings`."""
        return select_best_result(results, self.perceiver, self.recogniser)

    @torch.no_grad()
    def match(self, photos: Iterable[PhotoSource]) -> Match:
        """Return the shared tone and scene statistics of `photos`, for the `match` option."""
        return Match.from_layers(
            estimate_layers(self.perceiver, photo) for photo in _open_photos(photos)
        )

    @torch.no_grad()
    def hand_over(self, plan: Plan, resolution: int = 1024) -> Handover:
        """Return the crop and mask of `plan` at `resolution`, for an external editor.

        Pass the external editor's output to `finish`.
        """
        check_type("plan", plan, Plan, "the result of Editor.plan")
        return Handover(plan, crop_photo(plan, resolution))

    @torch.no_grad()
    def finish(self, handover: Handover, edited: PhotoSource) -> Result:
        """Stitch the image `edited` into the photo of `handover`, and apply the atmosphere."""
        check_type("handover", handover, Handover, "the result of Editor.hand_over")
        return self._finish_repaint(handover, open_photo(edited).pixels)

    @torch.no_grad()
    def analyze(self, photo: PhotoSource, **region_keywords: Any) -> Analysis:
        """Analyse `photo`. The keywords are the options of `plan` that select the region."""
        if unknown := region_keywords.keys() - {*list_options(OptionGroup.REGION), *MASK_ROLES}:
            raise TypeError(f"analyze() got an unexpected keyword argument {min(unknown)!r}")
        photo, options = open_photo(photo), EditOptions(**region_keywords)
        region_options = create_region_options(photo, options, open_masks(options))
        region = locate_region(self.perceiver, photo, region_options)
        description = describe_region(region, self.perceiver.detector.label_classifier)
        return Analysis(self.compute_scores([photo])[0], region, description, self.perceiver)

    def compute_scores(self, photos: Iterable[PhotoSource]) -> list[Scores]:
        """Return the eight emotion probabilities for each of `photos`."""
        thumbnails = [photo.thumbnail for photo in _open_photos(photos)]
        return [scores for _, scores in self.perceiver.compute_scores(thumbnails, self.recogniser)]

    def perceive(self, photos: Iterable[PhotoSource]) -> None:
        """Run the perception models on up to 16 `photos` as one batch, and cache the results."""
        self.perceiver.compute_maps([photo.thumbnail for photo in _open_photos(photos)])

    @cached_property
    def graph(self) -> KnowledgeGraph:
        """The knowledge graph, with the user's cues."""
        source = self._graph or load_shipped_graph()
        graph = load_graph(Path(source)) if isinstance(source, _PATH_TYPES) else source
        return add_user_cues(graph, Path(self._cues)) if self._cues else graph

    @cached_property
    def perceiver(self) -> Perceiver:
        """The perception models and their cache."""
        heads = Path(self._heads) if self._heads else None
        return self._perceiver or Perceiver(self.models, self.graph.vocabulary, heads)

    @cached_property
    def language_model(self) -> LanguageModel | None:
        """The model that rewrites the repaint's prompt, if any."""
        if isinstance(self._language_model, _PATH_TYPES):
            return TransformersLanguageModel(os.fspath(self._language_model), self.models)
        return self._language_model

    @cached_property
    def backend(self) -> DiffusionBackend | InstructionBackend:
        """The diffusion backend of the checkpoint, loaded on first access."""
        if not self._checkpoint:
            raise EmoKGEditError("This plan has a repaint, and the Editor has no checkpoint.")
        if not isinstance(self._checkpoint, _PATH_TYPES):
            return self._checkpoint
        device = self.models.device
        backend = load_checkpoint(os.fspath(self._checkpoint), device, self._precision)
        if device.type == "cpu" and not self._has_explicit_device:
            logging.getLogger(__name__).warning(
                "PyTorch %s sees no GPU, so the checkpoint runs on the CPU, at many minutes a photo. If "
                "you have one, install PyTorch for it: https://pytorch.org/get-started/locally/",
                torch.__version__,
            )
        return backend

    @cached_property
    def _is_instruction_model(self) -> bool:
        if isinstance(self._checkpoint, _PATH_TYPES):
            return is_instruction_checkpoint(os.fspath(self._checkpoint))
        return isinstance(self._checkpoint, InstructionBackend)

    @torch.no_grad()
    def _create_plan(self, photo: PhotoSource, options: EditOptions) -> Plan:
        mode = resolve_mode(options, bool(self._checkpoint), lambda: self._is_instruction_model)
        request = create_request(open_photo(photo), options, mode, lambda: self.perceiver)
        if plan := plan_without_perception(request):
            return plan
        region = locate_region(self.perceiver, request.photo, request.region_options)
        description = describe_region(region, self.perceiver.detector.label_classifier)
        if not isinstance(options.emotion, Target):
            return plan_look(request, region, description)
        return self._plan_emotion(request, region, description, options.emotion)

    def _plan_emotion(
        self, request: Request, region: Region, description: RegionDescription, target: Target
    ) -> Plan:
        subgraph = retrieve_subgraph(self.graph, description, target)
        # An instruction has no token limit.
        count_tokens = (lambda _: 0) if request.mode.uses_instruction else self._count_tokens
        return plan_edit(request, region, subgraph, self.models, self.language_model, count_tokens)

    def _count_tokens(self, text: str) -> int:
        """Return the token count of `text`: exact near `TOKEN_LIMIT`, and otherwise an estimate."""
        estimate = estimate_token_count(text)
        is_near_limit = self._checkpoint and estimate > _EXACT_COUNT_THRESHOLD
        if not is_near_limit or isinstance(self.backend, InstructionBackend):
            return estimate
        return self.backend.count_tokens(text)

    def _render_plan(self, plan: Plan, progress: ProgressCallback | None) -> Result:
        if not plan.repaint_prompt:
            content = plan.request.photo.content
            return Result(plan, apply_atmosphere(plan, content, self.models.device))
        placement = crop_photo(plan, self.backend.resolution)
        self.models.offload_networks()
        edited, evaluations = repaint_crop(plan, placement, self.backend, self.repainter, progress)
        return self._finish_repaint(Handover(plan, placement), edited, evaluations)

    def _finish_repaint(self, handover: Handover, edited: Tensor, evaluations: int = 0) -> Result:
        plan, placement, device = handover.plan, handover.placement, self.models.device
        content = stitch_crop(plan, placement, edited, device)
        change = placement.measure_change(content)
        return Result(plan, apply_atmosphere(plan, content, device), evaluations, change=change)


def _open_photos(photos: Iterable[PhotoSource]) -> Iterator[Photo]:
    if isinstance(photos, str) or not isinstance(photos, Iterable):
        raise EmoKGEditError(f"`photos` must be a list of photos, got {type(photos).__name__}.")
    return map(open_photo, photos)
