"""The entry point of `python -m emokgedit`."""

from .cli import main

raise SystemExit(main())
