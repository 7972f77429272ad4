"""Batching, and the allocation of Ray workers."""

from argparse import Namespace

import pytest

from emokgedit.cli.workers import _allocate_workers, run_batches
from emokgedit.core.errors import EmoKGEditError


def test_run_batches_preserves_order_and_includes_partial_batch():
    outcomes = run_batches(lambda _: lambda batch: [batch], Namespace(), range(5), batch_size=2)
    assert list(outcomes) == [[0, 1], [2, 3], [4]]


def test_default_worker_count_equals_gpu_count():
    resources = {"CPU": 64, "GPU": 4, "memory": 1e11}
    assert _allocate_workers(resources, Namespace(workers=None)) == (4, {"num_gpus": 1})


def test_default_cpu_worker_count_is_limited_by_memory():
    resources = {"CPU": 64, "memory": 16e9}
    assert _allocate_workers(resources, Namespace(workers=None)) == (4, {"num_cpus": 1})


def test_checkpoint_memory_reduces_default_worker_count():
    arguments = Namespace(workers=None, checkpoint="sdxl")
    assert _allocate_workers({"CPU": 64, "memory": 48e9}, arguments)[0] == 2


def test_worker_count_above_core_count_is_rejected():
    with pytest.raises(EmoKGEditError, match="Ray has 2"):
        _allocate_workers({"CPU": 2, "memory": 16e9}, Namespace(workers=3))
