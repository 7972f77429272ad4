"""Offline jobs: caching features, training the heads and building a knowledge graph."""
