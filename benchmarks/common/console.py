"""Argument parsing and Markdown output."""

import re
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter


def create_parser(description: str | None) -> ArgumentParser:
    """Return the argument parser of a benchmark whose docstring is `description`."""
    return ArgumentParser(
        sys.argv[0], description=description, formatter_class=RawDescriptionHelpFormatter
    )


def add_filter_argument(parser: ArgumentParser, item_description: str) -> None:
    """Add `--only` to `parser`: a regular expression that matches every name by default."""
    parser.add_argument(
        "--only",
        type=re.compile,
        default="",
        metavar="REGEX",
        help=f"run only the matching {item_description}",
    )


def print_table_header(*columns: str) -> None:
    """Print the header of a Markdown table with `columns`."""
    print_table_row(*columns)
    print("|---" * len(columns) + "|")


def print_table_row(*cells: object) -> None:
    """Print `cells` as one row of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
