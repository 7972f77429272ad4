"""The custom link types of the EmoKGEdit nodes. Saved workflows store their names."""

from comfy_api.latest import io

SCENE = io.Custom("EMOKG_SCENE")
PLACEMENT = io.Custom("EMOKG_PLACEMENT")
PLAN = io.Custom("EMOKG_PLAN")
GRAPH = io.Custom("EMOKG_GRAPH")
SUBGRAPH = io.Custom("EMOKG_SUBGRAPH")
CUES = io.Custom("EMOKG_CUES")
INVERSION = io.Custom("EMOKG_INVERSION")
LANGUAGE_MODEL = io.Custom("EMOKG_LANGUAGE_MODEL")
RADIUS = io.Custom("EMOKG_RADIUS")  # a bypassed sampler would forward its seed to an INT
PHOTO = io.Custom("EMOKG_PHOTO")
