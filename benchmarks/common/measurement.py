"""Wall-clock time and peak resident memory. The memory functions require Linux."""

import time
from collections.abc import Callable
from pathlib import Path


def measure_time[T](function: Callable[[], T]) -> tuple[float, T]:
    """Call `function`, and return the elapsed seconds and its result."""
    start_time = time.perf_counter()
    result = function()
    return time.perf_counter() - start_time, result


def parse_peak_memory(process_status: str) -> int:
    """Return the peak resident bytes in `process_status`, the text of /proc/PID/status."""
    # `getrusage` would include the parent's memory at the time of the fork.
    [line] = (line for line in process_status.splitlines() if line.startswith("VmHWM"))
    return 1024 * int(line.split()[1])


def read_peak_memory() -> int:
    """Return the peak resident bytes of this process."""
    return parse_peak_memory(Path("/proc/self/status").read_text())


def reset_peak_memory() -> None:
    """Reset the peak resident memory of this process to its current value."""
    Path("/proc/self/clear_refs").write_text("5")
