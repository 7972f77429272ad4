"""Latent grid constants shared by the sampler and the stitching stage."""

LATENT_PIXEL_SIZE = 8  # image pixels along each side of one pixel of an SDXL latent
DEFAULT_HARMONISE_RADIUS = 3  # latent pixels by which the harmonisation steps dilate the mask
