"""Accuracy of the crop and the stitch."""
