"""Ranking rated candidates."""

from emokgedit.pipeline.ranking import Rating, find_best_index, format_rating_table


def test_positive_gain_outranks_a_higher_total():
    ratings = [Rating(None, -0.01, 1.0, 1.0), Rating(None, 0.01, 0.2, 0.2)]
    assert ratings[0].total > ratings[1].total
    assert find_best_index(ratings) == 1


def test_table_warns_if_no_candidate_gained():
    table = format_rating_table([Rating(None, -0.2, 1.0, 1.0), Rating(None, -0.1, 1.0, 1.0)])
    _, first_row, second_row, warning = table.splitlines()
    assert second_row.endswith("best") and not first_row.endswith("best")
    assert warning.startswith("No candidate moved")
