"""Per-pixel layers of an image: sky, subject, surface classes, depth, skin and light sources."""
