"""Connected component labelling against SciPy."""

import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from emokgedit.perception.region.mask import label_connected_components


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=30)))
def test_component_count_and_sizes_match_scipy(mask):
    labels, sizes = label_connected_components(mask)
    expected_labels, expected_count = ndimage.label(mask)
    expected_sizes = np.bincount(expected_labels[mask], minlength=1)
    assert np.count_nonzero(sizes) == expected_count
    assert np.array_equal(sizes[labels], expected_sizes[expected_labels])
