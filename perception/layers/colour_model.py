"""Local Gaussian colour models of a mask's foreground and background."""

import torch
from torch import Tensor

from ...imaging.filters import apply_normalised_convolution, smoothstep
from ...imaging.resampling import downscale, resize

_GRID_SIZE = 48  # cells on the longer side, each with its own pair of Gaussians
_SAMPLE_SIZE = 4 * _GRID_SIZE  # pixels on the longer side of the images that they are fitted to
_SAMPLE_WEIGHT_RANGE = 0.6, 0.95  # smoothstep from a pixel's class probability to its weight
_POOLING_SIGMA = 0.025  # fraction of the longer side over which neighbouring cells are pooled
_NOISE_DEVIATION = 0.025  # regularises the covariances: smaller colour differences are noise
_ROWS, _COLUMNS = torch.triu_indices(3, 3)  # the distinct entries of a symmetric 3 x 3 matrix


def compute_colour_statistics(image: Tensor) -> Tensor:
    """Return the six channel products and three channels [9, H, W] of `image` [3, H, W]."""
    return torch.cat([image[_ROWS] * image[_COLUMNS], image])


def compute_log_likelihood_ratio(statistics: Tensor, probability: Tensor) -> Tensor:
    """Return each pixel's log-likelihood ratio [1, H, W] of foreground to background.

    The models are fitted to `statistics` [9, H, W] under the foreground `probability` [1, H, W].
    """
    probability, samples = downscale(probability, _SAMPLE_SIZE), downscale(statistics, _SAMPLE_SIZE)
    foreground, background = (
        _fit_gaussians(samples, smoothstep(*_SAMPLE_WEIGHT_RANGE, class_probability))
        for class_probability in (probability, 1 - probability)
    )
    coefficients = resize(foreground - background, *statistics.shape[1:])
    return (coefficients[:-1] * statistics).sum(0, keepdim=True) + coefficients[-1:]


def _fit_gaussians(statistics: Tensor, weight: Tensor) -> Tensor:
    """Fit a Gaussian per cell to `statistics`, and return log-density coefficients [10, h, w]."""
    cell_weight = downscale(weight, _GRID_SIZE) + 1e-6
    moments = downscale(statistics * weight, _GRID_SIZE) / cell_weight
    moments = apply_normalised_convolution(moments, cell_weight, _POOLING_SIGMA).movedim(0, -1)
    mean, covariance = moments[..., -3:], torch.empty(*moments.shape[:2], 3, 3)
    covariance[..., _ROWS, _COLUMNS] = covariance[..., _COLUMNS, _ROWS] = moments[..., :-3]
    covariance += _NOISE_DEVIATION**2 * torch.eye(3) - mean[..., None] * mean[..., None, :]
    precision = torch.linalg.inv(covariance)
    linear = (precision @ mean[..., None])[..., 0]
    quadratic = precision[..., _ROWS, _COLUMNS] * torch.where(_ROWS == _COLUMNS, -0.5, -1)
    constant = -0.5 * ((linear * mean).sum(-1) + torch.linalg.slogdet(covariance)[1])
    return torch.cat([quadratic, linear, constant[..., None]], -1).movedim(-1, 0)
