"""Training of the segmentation head, which predicts a photo's layer masks and depth."""
