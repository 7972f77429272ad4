"""Run a job over batches, in this process or on Ray workers that each load the job's models."""

import logging
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from itertools import batched, chain
from pathlib import Path
from typing import Any

import torch

from ..core.errors import EmoKGEditError
from .options import get_argument_values

type Job[Item, Outcome] = Callable[[Sequence[Item]], Iterable[Outcome]]

LOCAL_CLUSTER_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on the loopback interface only
    # At Ray's default of 15, a worker gets 3% of a core that it shares with a normal process.
    "RAY_worker_niceness": "0",
}

_MAX_RETRY_COUNT = 3  # for a batch whose worker died
_WORKER_MEMORY_BYTES = 4e9  # the memory reserved for a worker without the models below
_MODEL_MEMORY_BYTES = {"checkpoint": 16e9, "language_model": 10e9}  # in fp32, as on many CPUs


def run_batches[Item, Outcome](
    create_job: Callable[[Namespace], Job[Item, Outcome]],
    arguments: Namespace,
    items: Iterable[Item],
    batch_size: int,
) -> Iterator[Outcome]:
    """Run the job from `create_job` on `items` in batches of `batch_size`, preserving order.

    The batches are identical with and without Ray.
    """
    batches = map(list, batched(items, batch_size))
    if getattr(arguments, "ray", None) is None:
        return chain.from_iterable(map(create_job(arguments), batches))
    return _run_on_ray(create_job, arguments, list(batches))


@dataclass
class _Worker:
    """A Ray actor that runs one job on successive batches."""

    create_job: Callable[[Namespace], Job]
    arguments: Namespace
    working_directory: Path  # the base of the user's relative paths
    thread_count: int

    @cached_property
    def job(self) -> Job:
        """The `create_job` result, created lazily so that its errors propagate as task errors."""
        os.chdir(self.working_directory)
        torch.set_num_threads(min(self.thread_count, os.cpu_count() or 1))
        return self.create_job(self.arguments)

    def run_batch(self, batch: Sequence[Any]) -> list[Any]:
        """Return the job's outcomes for `batch`."""
        return list(self.job(batch))


def _run_on_ray(
    create_job: Callable[[Namespace], Job], arguments: Namespace, batches: list[list[Any]]
) -> Iterator[Any]:
    """Yield the outcomes of `batches` in order, from a pool of actors that restart on failure."""
    with redirect_stdout(sys.stderr):  # Ray prints notices to stdout, which is for results
        ray = _connect_to_ray(arguments.ray)
        try:
            resources = ray.cluster_resources()
            worker_count, worker_resources = _allocate_workers(resources, arguments)
            thread_count = max(1, int(resources.get("CPU", 0)) // worker_count)
            actor_class = ray.remote(
                max_restarts=-1, max_task_retries=_MAX_RETRY_COUNT, **worker_resources
            )(_Worker)
            actors = [
                actor_class.remote(create_job, arguments, Path.cwd(), thread_count)
                for _ in batches[:worker_count]
            ]
            pool = ray.util.ActorPool(actors)
            for outcomes in pool.map(lambda actor, batch: actor.run_batch.remote(batch), batches):
                yield from outcomes
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise EmoKGEditError(f"Ray could not finish: {str(error).splitlines()[0]}") from error
        finally:
            ray.shutdown()


def _connect_to_ray(address: str) -> Any:
    """Connect to the cluster at `address`, or start a local one for "". Return the `ray` module."""
    if not find_spec("ray"):
        raise EmoKGEditError("--ray needs Ray: pip install ray")
    if address and Path(address).exists():
        raise EmoKGEditError(
            f"--ray expects an address, got the path {address}. Put --ray after the paths."
        )
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if not address:
        for name, value in LOCAL_CLUSTER_ENVIRONMENT.items():
            os.environ.setdefault(name, value)
    import ray

    try:
        ray.init(
            address or None,
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.ERROR,
        )
    except (ConnectionError, ValueError) as error:
        raise EmoKGEditError(f"Cannot connect to Ray at {address}: {error}") from error
    return ray


def _allocate_workers(
    resources: dict[str, float], arguments: Namespace
) -> tuple[int, dict[str, float]]:
    """Return the worker count for the cluster's `resources`, and each worker's resource request.

    The default is one worker for each GPU, or else for each core, limited by the memory.
    """
    core_count, gpu_count = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    max_worker_count = gpu_count or core_count
    model_names = get_argument_values(arguments, *_MODEL_MEMORY_BYTES)
    worker_bytes = _WORKER_MEMORY_BYTES + sum(_MODEL_MEMORY_BYTES[name] for name in model_names)
    worker_count = arguments.workers or max(
        1, min(max_worker_count, int(resources["memory"] / worker_bytes))
    )
    if worker_count > max_worker_count:
        raise EmoKGEditError(
            f"{worker_count} workers need as many {'GPUs' if gpu_count else 'cores'}; "
            f"Ray has {max_worker_count}."
        )
    return worker_count, {"num_gpus": 1} if gpu_count else {"num_cpus": 1}
