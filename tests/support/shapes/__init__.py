"""A synthetic data set and a UNet that is trained on it, for checking edits exactly."""
