"""Image buffers, filters, resampling, masks and metrics.

Every float image is channels-first, [..., C, H, W], and a mask is [H, W] or [1, H, W]. An image is
sRGB in 0..1 unless documented otherwise. `layout` converts to and from channels-last.
"""
