"""The digits in the conclusion of a method comparison."""

import pytest

from lsecal.core.studies.method_comparison import IntervalEstimate
from lsecal.results.studies.method_comparison import format_interval


@pytest.mark.parametrize(
    ("value", "lower", "upper", "null_value", "expected"),
    [
        (-2.81912, -4.40144, -0.673529, 0, ["-2.8", "-4.4", "-0.7"]),
        (1.04227, 1.02941, 1.05222, 1, ["1.042", "1.029", "1.052"]),
        (1.2, 1.0004, 1.4, 1, ["1.2000", "1.0004", "1.4000"]),
        (1.2, 1.0, 1.4, 1, ["1.20", "1.00", "1.40"]),
        (5432.1, 3210.9, 7654.3, 0, ["5400", "3200", "7700"]),
        (1.0, 1.0, 1.0, 1, ["1", "1", "1"]),
    ],
)
def test_interval_shows_two_digits_of_its_half_width(value, lower, upper, null_value, expected):
    assert format_interval(IntervalEstimate(value, 0.0, lower, upper), null_value) == expected
