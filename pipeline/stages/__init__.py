"""The pipeline stages as functions, called by both `Editor` and the stage nodes."""
