"""Per-process caches of the pretrained models and their outputs, shared by all tests."""

import hashlib
from collections import OrderedDict
from copy import deepcopy

import torch

from emokgedit.networks.models import DETECTOR, IMAGE_ENCODER, REGION_BACKBONE, TEXT_ENCODER, Models
from emokgedit.perception.layers import matte_cache

# The other models are rarely used, and would occupy gigabytes of memory.
_CACHED_MODELS = DETECTOR, IMAGE_ENCODER, REGION_BACKBONE, TEXT_ENCODER
_MAX_CACHED_RESULTS = 48  # for each function


def install_model_cache(monkeypatch):
    """Patch model loading, inference and matting with caches."""
    original_load, networks = Models.load_network, {}

    def load_cached(models, model):
        # ComfyUI's manager and the GPU tests move their models between devices.
        if model not in _CACHED_MODELS or type(models) is not Models or models.device.type != "cpu":
            return original_load(models, model)
        if (key := (model, models.locate_model(model), models.dtype)) not in networks:
            networks[key] = network = original_load(models, model)
            network.forward = _memoize_function(network.forward)  # hooks still see every call
        return networks[key]

    monkeypatch.setattr(Models, "load_network", load_cached)
    monkeypatch.setattr(matte_cache, "compute_matte", _memoize_function(matte_cache.compute_matte))


def _memoize_function(function):
    results = OrderedDict()

    def call_cached(*args, **kwargs):
        key = (*map(_compute_key, args), *kwargs, *map(_compute_key, kwargs.values()))
        results[key] = results.pop(key) if key in results else function(*args, **kwargs)
        if len(results) > _MAX_CACHED_RESULTS:
            results.popitem(last=False)
        return deepcopy(results[key])

    return call_cached


def _compute_key(value):
    if not torch.is_tensor(value):
        return value
    return value.shape, value.dtype, hashlib.sha256(value.float().contiguous().numpy()).digest()
