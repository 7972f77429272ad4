"""Argument parsing, data loading and measurement functions that the benchmarks share."""
