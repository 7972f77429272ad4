"""Detect node links that are type-correct but would produce an incorrect image.

A crop and its photo are both an IMAGE, and may have the same shape. Only the prompt graph shows
which coordinate frame a link is in.
"""

from enum import StrEnum
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from comfy_api.latest import io
from comfy_execution.graph_utils import is_link

from ..core.errors import EmoKGEditError

_PLAN_IMAGE_OUTPUT_INDEX = 1  # of Emotion Plan
_HEAT_MAP_OUTPUT_INDEX = 1  # of Emotion Region
_PHOTO_FRAME_NODE_TYPES = (
    "EmotionRegion",
    "EmotionStitch",
    "EmotionAtmosphere",
    "EmotionEdit",
    "EmotionFinish",
    "CueTransfer",
)


class _Frame(StrEnum):
    """The coordinate frame of a link's data. The enum values are used in error messages."""

    PHOTO = "the whole photo"
    CROP = "the crop"
    HEAT_MAP = "a heat map"


class _Link(NamedTuple):
    node_id: str
    output_index: int


class LinkValidator:
    """Validates the executing node's input links. Without a prompt graph, all checks pass."""

    HIDDEN_INPUTS: ClassVar[list[Any]] = [io.Hidden.prompt, io.Hidden.unique_id]

    def __init__(self, node_class: type[io.ComfyNode]) -> None:
        self.nodes: dict[str, Any] = getattr(node_class.hidden, "prompt", None) or {}
        self.node_id: str = getattr(node_class.hidden, "unique_id", None) or ""

    def check_same_frame(self, input_name: str, reference_name: str, remedy: str) -> None:
        """Raise `EmoKGEditError` if `input_name` and `reference_name` differ in coordinate frame.

        `remedy` is appended to the message.
        """
        frames = self._infer_frames(self._get_link(input_name))
        expected_frames = self._infer_frames(self._get_link(reference_name))
        if frames and expected_frames and frames.isdisjoint(expected_frames):
            raise EmoKGEditError(
                f"`{input_name}` derives from {min(frames)}, but `{reference_name}` is for "
                f"{min(expected_frames)}. {remedy}"
            )

    def check_editor_received_crop(self) -> None:
        """Raise `EmoKGEditError` if `plan` is for a crop but `image` derives from only the photo.

        All upstream links are searched, because an editor may also take the photo as a reference.
        """
        pixel_frames = self._find_upstream_pixel_frames(self._get_link("image"))
        plan_frames = self._infer_frames(self._get_link("plan"))
        if pixel_frames == {_Frame.PHOTO} and plan_frames == {_Frame.CROP}:
            raise EmoKGEditError(
                "The editor got the whole photo, but `plan` is for a crop. Give the editor "
                "Emotion Plan's image, and connect its result."
            )

    def check_stitch_connected(self) -> None:
        """Raise `EmoKGEditError` if an Emotion Stitch downstream of `cues` has an unlinked output.

        ComfyUI would not execute that node.
        """
        consumed_ids = {
            link.node_id for node_id in self.nodes for link in self._get_links(node_id).values()
        }
        cues_link = self._get_link("cues")
        for node_id, node in self.nodes.items():
            is_unconnected = node["class_type"] == "EmotionStitch" and node_id not in consumed_ids
            if is_unconnected and cues_link and cues_link.node_id in self._find_ancestors(node_id):
                raise EmoKGEditError(
                    "The repaint would be discarded. Connect Emotion Stitch's image to this "
                    "node's `image`, or mute Emotion Stitch to apply only the atmosphere."
                )

    def check_conditioning_links(self) -> None:
        """Raise `EmoKGEditError` if `source` and `positive` are swapped.

        Also raise if `latent` derives from Emotion Crop and the `positive` cues do not.
        """
        source_types, positive_types, latent_types = map(
            self._find_ancestor_types, ("source", "positive", "latent")
        )
        if "CueTransfer" in source_types - positive_types:
            raise EmoKGEditError(
                "The conditionings are swapped: `source` takes the caption, and `positive` the prompt."
            )
        if "CueTransfer" in positive_types and "EmotionCrop" in latent_types - positive_types:
            raise EmoKGEditError(
                "`positive` does not describe the crop. Connect Emotion Crop's scene to KG Retrieve."
            )

    def _get_links(self, node_id: str) -> dict[str, _Link]:
        """Return the links of `node_id` by input name, omitting links to missing nodes.

        A widget value can be a list too, so no other method may index an input value.
        """
        inputs = self.nodes.get(node_id, {}).get("inputs", {})
        return {
            name: _Link(*value)
            for name, value in inputs.items()
            if is_link(value) and value[0] in self.nodes
        }

    def _get_link(self, input_name: str) -> _Link | None:
        return self._get_links(self.node_id).get(input_name)

    def _find_ancestor_types(self, input_name: str) -> set[str]:
        """Return the types of the ancestors of the node that is linked to `input_name`."""
        link = self._get_link(input_name)
        ancestor_ids = self._find_ancestors(link.node_id) if link else set()
        return {self.nodes[node_id]["class_type"] for node_id in ancestor_ids}

    def _find_ancestors(self, node_id: str) -> set[str]:
        """Return the ids of all nodes upstream of `node_id`."""
        ancestor_ids, stack = set(), [node_id]
        while stack:
            new_ids = {
                link.node_id for link in self._get_links(stack.pop()).values()
            } - ancestor_ids
            ancestor_ids |= new_ids
            stack += new_ids
        return ancestor_ids

    @cached_property
    def _photo_loader_ids(self) -> set[str]:
        """The ids of the nodes linked to the `image` input of Emotion Region or Emotion Plan."""
        return {
            link.node_id
            for node_id, node in self.nodes.items()
            if node["class_type"] in ("EmotionRegion", "EmotionPlan")
            and (link := self._get_links(node_id).get("image"))
        }

    def _find_upstream_pixel_frames(self, link: _Link | None) -> set[_Frame]:
        """Return the frames of the images upstream of `link`, ignoring prompt and size links."""
        frames, visited_ids, stack = set(), set(), [link] if link else []
        while stack:
            node_id, output_index = link = stack.pop()
            node_type = self.nodes[node_id]["class_type"]
            if node_type == "EmotionPlan":
                if output_index == _PLAN_IMAGE_OUTPUT_INDEX:
                    frames |= self._infer_frames(link)
            elif node_type in _PHOTO_FRAME_NODE_TYPES or node_id in self._photo_loader_ids:
                frames.add(_Frame.PHOTO)
            elif node_id not in visited_ids and not node_type.startswith("GetImageSize"):
                visited_ids.add(node_id)
                stack += self._get_links(node_id).values()
        return frames

    def _infer_frames(self, link: _Link | None) -> set[_Frame]:
        """Return the frames that the value of `link` may be in, or an empty set if unknown."""
        if link is None:
            return set()
        node, links = self.nodes[link.node_id], self._get_links(link.node_id)
        node_type = node["class_type"]
        if node_type == "EmotionRegion" and link.output_index == _HEAT_MAP_OUTPUT_INDEX:
            return {_Frame.HEAT_MAP}
        if node_type in ("EmotionCrop", "EmotionPlan"):
            if "whole_frame" in links:  # a linked input has no value in the prompt
                return {_Frame.PHOTO, _Frame.CROP}
            return {_Frame.PHOTO if node.get("inputs", {}).get("whole_frame") else _Frame.CROP}
        if node_type in _PHOTO_FRAME_NODE_TYPES or link.node_id in self._photo_loader_ids:
            return {_Frame.PHOTO}
        # A sampler's output is in the frame of its latent, regardless of its conditioning.
        latent_links = [links[name] for name in ("latent", "latent_image") if name in links]
        return set().union(*map(self._infer_frames, latent_links or links.values()))
