"""The order of each node's inputs and outputs, which saved workflows refer to by index."""

import asyncio
import json
from pathlib import Path

import pytest

from emokgedit.nodes import EmoKGEditExtension

RELEASED_SCHEMAS = json.loads(
    (Path(__file__).parents[2] / "fixtures" / "node_schemas_0.8.0.json").read_text("utf-8")
)


@pytest.fixture(scope="module")
def schemas():
    """The schema of each node by id, as /object_info reports it."""
    nodes = asyncio.run(EmoKGEditExtension().get_node_list())
    return {schema["name"]: schema for schema in (node.GET_NODE_INFO_V1() for node in nodes)}


@pytest.mark.parametrize("node_id", RELEASED_SCHEMAS)
def test_released_input_order_is_prefix_of_current_order(schemas, node_id):
    released_names, order = RELEASED_SCHEMAS[node_id]["inputs"], schemas[node_id]["input_order"]
    current_names = [*order.get("required", []), *order.get("optional", [])]
    assert current_names[: len(released_names)] == released_names


@pytest.mark.parametrize("node_id", RELEASED_SCHEMAS)
def test_released_output_order_is_prefix_of_current_order(schemas, node_id):
    released_names = RELEASED_SCHEMAS[node_id]["outputs"]
    assert list(schemas[node_id]["output_name"][: len(released_names)]) == released_names
