"""The lifetime and memory accounting of the inversions that node outputs reference."""

import gc
import weakref

import pytest
import torch

from emokgedit.imaging.layout import to_channels_last
from emokgedit.nodes.edit import EmotionEdit
from emokgedit.perception.layers import matte_cache
from emokgedit.perception.layers.matte import compute_matte


@pytest.fixture
def image(photos):
    """A small ComfyUI IMAGE of shape [1, 100, 151, 3]."""
    return to_channels_last(photos["chelsea"])[None, ::3, ::3]


def run_edit_node(checkpoint, image, **inputs):
    defaults = {"model": checkpoint.model, "clip": checkpoint.clip, "vae": checkpoint.vae}
    return EmotionEdit.execute_item(image, "fear", resolution=64, **defaults | inputs)


def assert_reports_attention_memory(output, inversion):
    attention_bytes = sum(step.attention.byte_count for step in inversion.trajectory)
    assert sum(tensor.nbytes for tensor in output._comfy_cache_tensors()) > attention_bytes > 0


def test_live_tensor_count_does_not_grow_with_new_photos(checkpoint, image, monkeypatch):
    monkeypatch.setattr("emokgedit.perception.perceiver._CACHE_SIZE", 2)
    monkeypatch.setattr(matte_cache, "compute_matte", compute_matte)  # bypass `model_cache`
    cached_outputs = []

    def count_tensors_after_edit(index):
        cached_outputs[:] = [run_edit_node(checkpoint, image * (1 - index / 500), steps=1)]
        gc.collect()
        return sum(type(instance) is torch.Tensor for instance in gc.get_objects())

    tensor_counts = [count_tensors_after_edit(index) for index in range(5)]
    assert tensor_counts[4] == tensor_counts[2]


def test_inversion_output_reports_its_memory(checkpoint):
    inversion = checkpoint.invert_latent(steps=2)
    assert_reports_attention_memory(inversion, inversion)


def test_record_output_reports_inversion_memory(checkpoint, image):
    [record] = run_edit_node(checkpoint, image, steps=2)[4]
    assert_reports_attention_memory(record, record.repainter.inversion)


def test_inversion_is_freed_with_node_outputs(checkpoint, image):
    outputs = run_edit_node(checkpoint, image, steps=2)
    inversion_reference = weakref.ref(outputs[4][0].repainter.inversion)
    del outputs
    gc.collect()
    assert inversion_reference() is None


def test_lora_invalidates_cached_inversion(checkpoint, image):
    outputs = [
        run_edit_node(checkpoint, image, model=model, steps=4, seed=5)
        for model in (checkpoint.model, checkpoint.model, checkpoint.load_lora_model())
    ]
    evaluation_counts = [output.ui["emokgedit"][0]["evaluations"] for output in outputs]
    assert evaluation_counts == [4 + 7, 1 + 7, 1 + 4 + 7]
    assert not torch.equal(outputs[1][0][0], outputs[2][0][0])
