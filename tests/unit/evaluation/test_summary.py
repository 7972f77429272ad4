"""Aggregation of scores into means and confidence intervals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from emokgedit.evaluation.scorer import EditScore
from emokgedit.evaluation.summary import estimate_mean, summarise_scores


@given(st.lists(st.integers(0, 100), min_size=2, max_size=20), st.integers(1, 8))
def test_margin_is_student_t_interval_over_photos_for_any_edit_count(values, edit_count):
    mean, margin = estimate_mean([[value] * edit_count for value in values])
    assert mean == pytest.approx(np.mean(values))
    assert margin == pytest.approx(stats.sem(values) * stats.t.ppf(0.975, len(values) - 1))


def test_json_has_none_for_missing_metric_and_for_single_photo_margin():
    scores = [("cat.png", EditScore({"ssim": value}, "awe", 0.5)) for value in (0.2, 0.4)]
    record = summarise_scores(scores, {}).to_dict()
    assert (record["count"], record["ssim"], record["tea"]) == (2, 0.3, None)
    assert record["margins"] == {"ssim": None}
