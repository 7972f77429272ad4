"""The command line interface: the only package that parses arguments or prints."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from ..core.errors import EmoKGEditError
from .arguments import build_parser

_GC_ALLOCATION_THRESHOLD = 100_000  # at the default, GC takes 1/8 of a short run
_INTERRUPTED_STATUS = 130  # the shell's convention: 128 + SIGINT


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` (default: `sys.argv`) and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # the console may not be able to encode a path
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    # Skip the slow garbage collection at exit, unless a checkpoint has loaded Triton, which prints
    # errors without that collection.
    atexit.register(lambda: "triton" in sys.modules or gc.freeze())
    # The handler is imported lazily, so that help and argument errors do not import torch.
    module_name, function_name = arguments.handler.split(":")
    try:
        if getattr(arguments, "workers", None) and arguments.ray is None:
            raise EmoKGEditError("--workers needs --ray.")
        return getattr(import_module(f".{module_name}", __name__), function_name)(arguments)
    except (EmoKGEditError, OSError) as error:
        print(f"emokgedit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED_STATUS
