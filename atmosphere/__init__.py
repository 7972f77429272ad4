"""The atmosphere: colour grading and scene-aware effects, applied at the photo's full size."""
