"""Speed, memory and quality measurements. Run them with `scripts/benchmark`."""
