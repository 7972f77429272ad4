"""Photo analysis: object detection, emotion recognition, layer and region estimation."""
