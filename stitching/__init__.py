"""Cropping a region for an editor, and aligning and blending the edited crop into the photo."""
