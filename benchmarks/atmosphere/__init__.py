"""Quality benchmarks for edits that use no diffusion checkpoint."""
