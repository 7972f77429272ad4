"""Construction of a knowledge graph from labelled photos."""
