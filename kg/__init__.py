"""The multimodal sentiment association knowledge graph: storage and retrieval."""
