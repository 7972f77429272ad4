"""Download, load and run pretrained models.

SigLIP, DINOv2 and DETR are implemented here on their published weights, because importing
`transformers` takes longer than an edit.
"""
