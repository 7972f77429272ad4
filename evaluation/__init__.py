"""Evaluation of edits with the paper's metrics. No stage of the editor imports this package."""
