"""The migration that links `harmonise_radius` in workflows of earlier releases."""

from copy import deepcopy

import pytest
from support.server import create_node

from emokgedit.nodes.migrations import migrate_request
from emokgedit.nodes.sampler import DSEESampler

NON_LINKS = [None, [], [{"x": 1}], [1, 2], [[0, 1], 0], ["sampler", 0, 0], {"x": 1}, "sampler", 3]


def create_prompt(**nodes):
    """Return a sampler, a decoder and a stitch in sequence, with `nodes` added or replaced."""
    return {
        "sampler": create_node("DSEESampler"),
        "decode": create_node("VAEDecode", samples=["sampler", 0]),
        "stitch": create_node("EmotionStitch", image=["decode", 0]),
    } | nodes


def migrate_prompt(prompt):
    return migrate_request({"prompt": deepcopy(prompt)})["prompt"]


def get_radius_link(prompt, node_id="stitch"):
    return prompt[node_id]["inputs"]["harmonise_radius"]


def test_stitch_is_linked_to_radius_output_of_upstream_sampler():
    output_names = [output.display_name for output in DSEESampler.define_schema().outputs]
    link = ["sampler", output_names.index("harmonise_radius")]
    stitch = create_node("EmotionStitch", image=["decode", 0], harmonise_radius=link)
    assert migrate_prompt(create_prompt()) == create_prompt(stitch=stitch)


def test_each_stitch_is_linked_to_its_nearest_sampler():
    prompt = migrate_prompt(
        create_prompt(
            second_sampler=create_node("DSEESampler", latent=["sampler", 0]),
            second_stitch=create_node("EmotionStitch", image=["second_sampler", 0]),
        )
    )
    assert get_radius_link(prompt) == ["sampler", 1]
    assert get_radius_link(prompt, "second_stitch") == ["second_sampler", 1]


def test_existing_link_is_preserved():
    stitch = create_node("EmotionStitch", image=["decode", 0], harmonise_radius=["other", 1])
    prompt = create_prompt(stitch=stitch, other=create_node("DSEESampler"))
    assert migrate_prompt(prompt) == prompt


@pytest.mark.parametrize(
    "nodes",
    [
        pytest.param({"sampler": create_node("KSampler")}, id="other sampler"),
        pytest.param({"decode": create_node("VAEDecode", samples=["stitch", 0])}, id="cycle"),
        pytest.param({"decode": create_node("VAEDecode", samples=["absent", 0])}, id="absent node"),
        pytest.param({"decode": {}}, id="node without type or inputs"),
        pytest.param({"stitch": {"class_type": "EmotionStitch"}}, id="stitch without inputs"),
        pytest.param(
            {"stitch": create_node("EmotionStitch", placement=["decode", 0])}, id="other input"
        ),
    ],
)
def test_prompt_without_sampler_upstream_of_image_is_unchanged(nodes):
    prompt = create_prompt(**nodes)
    assert migrate_prompt(prompt) == prompt


def test_sampler_is_found_past_cycle_and_absent_node():
    links = {"first": ["decode", 0], "second": ["absent", 0], "samples": ["sampler", 0]}
    prompt = create_prompt(decode=create_node("VAEDecode", **links))
    assert get_radius_link(migrate_prompt(prompt)) == ["sampler", 1]


@pytest.mark.parametrize("value", NON_LINKS, ids=repr)
def test_non_link_image_value_is_not_followed(value):
    prompt = create_prompt(stitch=create_node("EmotionStitch", image=value))
    assert migrate_prompt(prompt) == prompt


@pytest.mark.parametrize("value", NON_LINKS, ids=repr)
def test_sampler_is_found_among_non_link_values(value):
    prompt = create_prompt(decode=create_node("VAEDecode", vae=value, samples=["sampler", 0]))
    assert get_radius_link(migrate_prompt(prompt)) == ["sampler", 1]


def test_request_without_prompt_is_unchanged():
    assert migrate_request({"client_id": "tests"}) == {"client_id": "tests"}
