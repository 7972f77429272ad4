"""The script that `Checkout` runs in a new process: `_worker.py TASK [arguments]`.

It uses only the public API, so it runs with every release from 0.7.0. Each task imports its own
dependencies, because their import time is part of the measurement.
"""

import json
import os
import sys
import time
from pathlib import Path


def run_cli(*arguments: str) -> None:
    """Run the `emokgedit` command with `arguments`, and exit if it fails."""
    from emokgedit.cli import main

    if status := main(arguments):
        sys.exit(status)


def edit_with_python_api(input_directory: str, output_directory: str) -> None:
    """Edit each photo in the subdirectories of `input_directory` with a new `Editor`."""
    from emokgedit import Editor

    editor = Editor()
    for path in Path(input_directory).glob("*/*"):
        editor.edit(path, "fear").save(Path(output_directory, path.name))


def apply_pillow_lut(input_directory: str, output_directory: str) -> None:
    """Apply a 3D LUT to each photo in `input_directory` with Pillow, as a baseline."""
    from PIL import Image, ImageFilter

    lut = ImageFilter.Color3DLUT.generate(33, lambda r, g, b: (r**0.9, g, b**1.1))
    for path in Path(input_directory).iterdir():
        Image.open(path).filter(lut).save(Path(output_directory, path.name), quality=95)


def serve_perception_requests(recogniser: str) -> None:
    """For each photo path on stdin, print the seconds to compute its region with `recogniser`."""
    import numpy as np
    from PIL import Image

    from emokgedit import Editor

    editor = Editor(recogniser=recogniser)
    for index, line in enumerate(sys.stdin):
        pixels = np.array(Image.open(line.strip()))
        pixels[:8, :8] = 2 * index % 256  # prevents a hit in the perception cache
        start_time = time.perf_counter()
        _ = editor.analyze(pixels).region
        print(time.perf_counter() - start_time, flush=True)


def measure_task(name: str, *arguments: str) -> None:
    """Run the task `name`, and print its measurements as JSON.

    The task runs a second time if the first run ends before the Unix time in WARM_RUN_DEADLINE.
    """
    run_task = {"cli": run_cli, "python": edit_with_python_api, "pillow": apply_pillow_lut}[name]
    run_task(*arguments)
    end_time, warm_seconds = time.time(), None
    process_status = Path("/proc/self/status").read_text()
    if end_time < float(os.environ["WARM_RUN_DEADLINE"]):
        run_task(*arguments)
        warm_seconds = time.time() - end_time
    print(json.dumps([end_time, warm_seconds, process_status]))


if __name__ == "__main__":
    if sys.argv[1] == "perception":
        serve_perception_requests(sys.argv[2])
    else:
        measure_task(*sys.argv[1:])
