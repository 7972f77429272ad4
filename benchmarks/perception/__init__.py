"""Accuracy of the recogniser, the region and the layers."""
