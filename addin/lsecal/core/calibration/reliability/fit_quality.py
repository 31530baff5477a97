"""Where the standards show that the fitted curve cannot be trusted."""

from math import nan, sqrt
from typing import NamedTuple

import numpy as np

from lsecal.common.arrays import BoolArray, FloatArray
from lsecal.core.calibration.diagnostics import compute_misfit_p_values
from lsecal.core.regression.fit import Fit
from lsecal.core.regression.levels import group_levels

MAX_LEVEL_ERROR_PERCENT = 20.0
_MAX_ERROR = MAX_LEVEL_ERROR_PERCENT * (1 + 1e-9)  # a level on the limit passes regardless of rounding error
MISFIT_SIGNIFICANCE_LEVEL = 0.01  # three tests share the false-alarm rate with the test of the weighting
# A drop on a plateau, in standard errors. It inflates s, so it is at most √df; a fraction of that counts too.
_MIN_PLATEAU_DROP, _MIN_PLATEAU_DROP_FRACTION = 2.0, 0.6


def has_unexplained_residuals(fit: Fit) -> bool:
    """Return whether the residuals are more than random scatter, or too few to estimate it.

    Random scatter is already part of the interval, however large a %RE it causes where the curve is shallow.
    """
    return fit.df < 2 or fit.is_exact or any(p < MISFIT_SIGNIFICANCE_LEVEL for p in compute_misfit_p_values(fit))


def find_poor_neighbours(standard_x: FloatArray, percent_errors: FloatArray, x: FloatArray) -> BoolArray:
    """Mask each `x` whose nearest level below or above has a mean %RE beyond the limit, or undefined."""
    if (np.abs(percent_errors) <= _MAX_ERROR).all():  # fast path
        return np.zeros(x.shape, np.bool_)
    levels = group_levels(standard_x)
    is_poor = ~(np.abs(levels.sum_values(percent_errors) / levels.counts) <= _MAX_ERROR)
    below, above = levels.x.searchsorted(x, "right") - 1, levels.x.searchsorted(x, "left")
    return np.asarray(is_poor.take(below, mode="clip") | is_poor.take(above, mode="clip"))


class Downturn(NamedTuple):
    """Responses that two concentrations can give, because the top level responds less than a lower one."""

    direction: float  # 1 for a rising curve and −1 for a falling one
    response: float  # the top level's mean; NaN if the response does not turn down

    def contains(self, responses: FloatArray) -> BoolArray:
        return self.direction * (responses - self.response) >= 0


def find_downturn(fit: Fit) -> Downturn:
    """Compare the fitted levels' mean responses, on the model's scale. The direction is from first to last level."""
    levels = fit.levels
    means = (levels.sum_values(fit.model_y) / levels.counts).tolist()
    direction, extreme = (1.0, max(means)) if means[-1] >= means[0] else (-1.0, min(means))
    if extreme == means[-1]:
        return Downturn(direction, nan)
    if not fit.model.has_intercept and not has_unexplained_residuals(fit):
        # The levels on the plateau of a logistic curve differ by less than their scatter, so their order is random.
        weights = levels.sum_values(fit.weights)
        standard_error = fit.residual_sd * sqrt(1 / weights[-1] + 1 / weights[means.index(extreme)])
        if (
            abs(extreme - means[-1])
            <= min(_MIN_PLATEAU_DROP, _MIN_PLATEAU_DROP_FRACTION * sqrt(fit.df)) * standard_error
        ):
            return Downturn(direction, nan)
    return Downturn(direction, means[-1])
