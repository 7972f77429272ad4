"""Selecting, checking and routing the cues of a retrieved subgraph, and composing prompts."""
