"""The least-squares `Fit` and the single definition of each of its statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import expm1, isnan, log, nan, sqrt

import numpy as np
from numpy.typing import ArrayLike

from lsecal.common.arrays import FloatArray, IndexArray, as_floats, freeze_array
from lsecal.common.errors import ShapeMismatchError, UndefinedResultError, UnderdeterminedError
from lsecal.core.regression.distributions import compute_f_tail
from lsecal.core.regression.equation import format_equation
from lsecal.core.regression.estimator import EstimatorResult
from lsecal.core.regression.levels import Levels, group_levels
from lsecal.core.regression.linear.moments import Moments, X, Y
from lsecal.core.regression.models import get_model
from lsecal.core.regression.models.model import Model, Solution
from lsecal.core.regression.observations import LeftOut, Observations, validate_observations
from lsecal.core.regression.weighting import EXPLICIT, Weighting

EXACT_FIT_TOLERANCE = 1e-13  # residuals below this fraction of y are treated as rounding error
MAX_EFFICIENCY_SLOPE = -1 / 300  # closer to 0, 10^(−1/slope) overflows
FLAT_P_THRESHOLD = 0.05  # above this p-value the regression is not significant
MIN_X_RATIO = 1.5  # a narrower range of x is a single-level calibration, whose response is expected to be constant
_MAX_CRITICAL_F = 255  # exceeds the 5 % critical value for all degrees of freedom, so a larger F needs no p-value


def fit(
    x: ArrayLike,
    y: ArrayLike,
    model: str = "linear",
    weights: str | ArrayLike | None = None,
    *,
    rows: Sequence[int] | None = None,
) -> Fit:
    """Fit `y` to `x` by least squares.

    Parameters
    ----------
    x : array_like
        n values, or an n × k table for multiple regression with `linear` or `linear-origin`.
    y : array_like
        n responses. A pair that contains NaN or None is omitted and listed in `Fit.left_out`.
    model : str
        The model name, such as "linear", "quadratic" or "4pl".
    weights : str or array_like, optional
        A weighting name, such as "1/x2", or one reciprocal variance per point.
    rows : sequence of int, optional
        The source row of each point, for `left_out` and error messages. The default is its 1-based index.

    Returns
    -------
    Fit
        The coefficients and statistics.

    Raises
    ------
    ShapeMismatchError
        If `x`, `y`, `weights` and `rows` differ in length.
    UnderdeterminedError
        If the points do not determine the coefficients.
    UndefinedResultError
        If the fit does not converge, or a weight cannot be computed.
    LseError
        If a name is unknown, or a value is invalid for the model or weighting.
    """
    resolved_model = get_model(model)
    return fit_observations(validate_observations(x, y, resolved_model, weights, rows), resolved_model)


def fit_observations(observations: Observations, model: Model) -> Fit:
    """Fit `model` to validated `observations`."""
    x, y, weights = observations[:3]
    min_count = model.count_coefficients(1 if x.ndim == 1 else x.shape[1])
    if len(y) < min_count:
        left_out = f" ({len(observations.left_out)} left out)" if observations.left_out else ""
        raise UnderdeterminedError(f"too few points: the {model.name} model needs {min_count}; got {len(y)}{left_out}")
    return Fit(
        model,
        observations,
        model.fit_curve(model.x_scale.to_model(x), model.y_scale.to_model(y), weights),
        len(y) - min_count,
    )


def compute_efficiency(slope: float) -> float:
    """Return 100·(10^(−1/slope) − 1), or NaN if `slope` is not negative or the result would overflow."""
    return 100 * expm1(-log(10) / slope) if slope < MAX_EFFICIENCY_SLOPE else nan


@dataclass(frozen=True, eq=False, repr=False)
class Fit(EstimatorResult):
    """An immutable least-squares result. An undefined statistic raises `UndefinedResultError`.

    Residuals, sums of squares and R² are on the scale of the model: for `log-log`, log₁₀ y against log₁₀ x.
    """

    model: Model
    observations: Observations
    solution: Solution
    df: int

    def __repr__(self) -> str:
        return f"<Fit {self.equation()}, n = {self.n}>"

    # Observations used in the fit

    @property
    def n(self) -> int:
        return len(self.observations.y)

    @property
    def x(self) -> FloatArray:
        return freeze_array(self.observations.x)

    @property
    def y(self) -> FloatArray:
        return freeze_array(self.observations.y)

    @property
    def model_x(self) -> FloatArray:
        """x on the model's scale, such as log₁₀ x."""
        return self.model.x_scale.to_model(self.x)

    @property
    def model_y(self) -> FloatArray:
        return self.model.y_scale.to_model(self.y)

    @cached_property
    def weights(self) -> FloatArray:
        weights = self.observations.weights
        return freeze_array(np.ones(self.n) if weights is None else weights)

    @property
    def weighting(self) -> Weighting:
        return self.observations.weighting

    @property
    def x_column_count(self) -> int:
        return 1 if self.observations.x.ndim == 1 else int(self.observations.x.shape[1])

    @cached_property
    def levels(self) -> Levels:
        """The points grouped by x, which must be a single column."""
        return group_levels(self.observations.x)

    @property
    def left_out(self) -> Sequence[LeftOut]:
        return self.observations.left_out

    @property
    def used(self) -> IndexArray:
        """The 0-based input index of each point in the fit."""
        indices = self.observations.used_indices
        return np.arange(self.n) if indices is None else indices

    def aligned(self, values: FloatArray) -> FloatArray:
        """Align per-point values with the input rows.

        Parameters
        ----------
        values : ndarray
            One entry per point in the fit.

        Returns
        -------
        ndarray
            One entry per input row, with NaN for omitted points.
        """
        result = np.full((self.n + len(self.left_out), *values.shape[1:]), np.nan)
        result[self.used] = values
        return result

    # Coefficients

    @cached_property
    def coefficients(self) -> FloatArray:
        """The coefficients, with the constant first if the model fits one."""
        return freeze_array(np.array(self.solution.compute_coefficients()))

    @property
    def coefficient_names(self) -> list[str]:
        return self.solution.get_coefficient_names()

    @cached_property
    def standard_errors(self) -> FloatArray:
        return freeze_array(np.array(self.solution.compute_standard_errors(self._positive_df)))

    @property
    def covariance(self) -> FloatArray:
        return self.ss_res / self._positive_df * self.solution.compute_unscaled_covariance()

    @property
    def is_line(self) -> bool:
        return self.model.is_line and self.observations.x.ndim == 1

    @property
    def slope(self) -> float:
        self._require_line("slope")
        return self.coefficients.item(-1)

    @property
    def se_slope(self) -> float:
        self._require_line("slope")
        return self.standard_errors.item(-1)

    @property
    def intercept(self) -> float:
        if not self.model.has_intercept:
            raise UndefinedResultError(f"the {self.model.name} model has no intercept; see its coefficients")
        return self.coefficients.item(0) if self.model.constant else 0.0

    @property
    def se_intercept(self) -> float:
        if not (self.model.has_intercept and self.model.constant):
            raise UndefinedResultError(f"the {self.model.name} model fits no intercept")
        return self.standard_errors.item(0)

    @property
    def efficiency(self) -> float:
        """The amplification efficiency in percent, for a `semi-log` fit of Ct: 100 means doubling in each cycle."""
        if self.model.name != "semi-log":
            raise UndefinedResultError(f"the efficiency requires the semi-log model; got {self.model.name}")
        if isnan(efficiency := compute_efficiency(self.slope)):
            raise UndefinedResultError(f"the efficiency requires Ct to decrease with x; got slope={self.slope:g}")
        return efficiency

    def equation(self, digits: int = 6) -> str:
        """Format the fitted equation.

        Parameters
        ----------
        digits : int
            Significant digits of each coefficient.

        Returns
        -------
        str
            For example "y = 2 + 10x".

        Raises
        ------
        LseError
            If `digits` is not an integer from 1 to 17.
        """
        return format_equation(self.model.build_equation_parts(self.x_column_count), self.coefficients.tolist(), digits)

    # Goodness of fit

    @cached_property
    def ss_reg(self) -> float:
        return self.solution.compute_ss_reg()

    @cached_property
    def ss_res(self) -> float:
        return self.solution.compute_ss_res()

    @property
    def ss_tot(self) -> float:
        """The total sum of squares about the mean of y, or about 0 for a model through the origin."""
        return self.ss_reg + self.ss_res

    @property
    def df_reg(self) -> int:
        return self.n - self.df - self.model.constant

    @cached_property
    def residual_sd(self) -> float:
        return sqrt(self.ss_res / self._positive_df)

    @property
    def error_sd(self) -> float:
        """The SD of a reading with weight 1, which scales every interval."""
        return self.residual_sd

    @property
    def error_df(self) -> float:
        """The degrees of freedom of `error_sd`."""
        return self.df

    @property
    def r2(self) -> float:
        try:
            return self.solution.compute_r2()
        except ZeroDivisionError:
            raise UndefinedResultError("y does not vary, so R² is undefined") from None

    @property
    def r2_centred(self) -> float:
        if self.model.constant:
            return self.r2
        if not self.syy:
            raise UndefinedResultError("y does not vary, so the centred R² is undefined")
        return 1 - self.ss_res / self.syy

    @property
    def adj_r2(self) -> float:
        return self.r2 - (1 - self.r2) * self.df_reg / self._positive_df

    @property
    def r(self) -> float:
        self._require_line("correlation coefficient")
        try:
            return self._moments.compute_correlation()
        except ZeroDivisionError:
            raise UndefinedResultError("x or y does not vary, so r is undefined") from None

    @property
    def f(self) -> float:
        if not self.residual_sd:
            raise UndefinedResultError("F is undefined for an exact fit; got residual_sd=0")
        return self.ss_reg / self.df_reg / (self.ss_res / self.df)

    @cached_property
    def p(self) -> float:
        return compute_f_tail(max(self.f, 0.0), self.df_reg, self.df)

    @cached_property
    def residuals(self) -> FloatArray:
        return freeze_array(self.solution.compute_residuals(self.model_x, self.model_y))

    @cached_property
    def basis(self) -> FloatArray:
        """The model's terms at the fitted points, one per row, orthonormal under the weights."""
        return freeze_array(self.solution.compute_basis(self.model_x))

    @cached_property
    def leverages(self) -> FloatArray:
        return freeze_array(self.weights * (self.basis**2).sum(axis=0))

    @cached_property
    def is_exact(self) -> bool:
        """Whether every residual is zero within floating-point rounding error."""
        return not self.df or self.ss_res <= self._rounding_ss

    @cached_property
    def is_flat(self) -> bool:
        """Whether y shows no significant dependence on x."""
        if self.is_exact:
            return self.ss_reg <= self._rounding_ss
        return (self.f < _MAX_CRITICAL_F and self.p > FLAT_P_THRESHOLD) or self._is_constant_response()

    def _is_constant_response(self) -> bool:
        """Through the origin, F compares the curve with y = 0, so any constant response is significant."""
        if self.model.constant or self.x_column_count > 1:
            return False
        magnitudes = np.abs(self.x)
        if magnitudes.max() < MIN_X_RATIO * magnitudes.min() or self.ss_res < self.syy:
            return False
        return fit_observations(self.observations, get_model("linear")).is_flat

    @cached_property
    def _rounding_ss(self) -> float:
        """The largest sum of squares attributed to rounding error in y."""
        y = EXACT_FIT_TOLERANCE * self.model_y
        return float((self.weights * y) @ y)

    # Descriptive statistics, with the weights of the fit

    @cached_property
    def _moments(self) -> Moments:
        return Moments([self.model_x] if self.x_column_count == 1 else [], self.model_y, self.observations.weights)

    @property
    def _x_moments(self) -> Moments:
        self.require_one_x("this statistic")
        return self._moments

    @property
    def mean_x(self) -> float:
        return self._x_moments.compute_mean(X)

    @property
    def mean_y(self) -> float:
        return self._moments.compute_mean(Y)

    @property
    def sxx(self) -> float:
        return self._x_moments.compute_sum_of_products(X, X)

    @property
    def syy(self) -> float:
        return self._moments.compute_sum_of_products(Y, Y)

    @property
    def sxy(self) -> float:
        return self._x_moments.compute_sum_of_products(X, Y)

    @property
    def sd_x(self) -> float:
        return self._x_moments.compute_standard_deviation(X)

    @property
    def sd_y(self) -> float:
        return self._moments.compute_standard_deviation(Y)

    @property
    def cov_xy(self) -> float:
        return self._x_moments.compute_covariance(X, Y)

    # Prediction

    def predict(self, new_x: ArrayLike) -> FloatArray:
        """Evaluate the fitted curve.

        Parameters
        ----------
        new_x : array_like
            Values of any shape. For multiple regression, the last axis holds the x columns.

        Returns
        -------
        ndarray
            The fitted y for each value or row of `new_x`.

        Raises
        ------
        LseError
            If `new_x` is not numeric or has the wrong number of columns.
        """
        x, model = self.validate_new_x(new_x), self.model
        with np.errstate(over="ignore", invalid="ignore"):
            return model.y_scale.from_model(self.solution.compute_value(model.x_scale.to_model(x)))

    def validate_new_x(self, new_x: ArrayLike) -> FloatArray:
        x = as_floats(new_x, "new_x")
        if self.x_column_count > 1 and x.shape[-1:] != (self.x_column_count,):
            raise ShapeMismatchError(f"new_x must have {self.x_column_count} columns; got shape {x.shape}")
        return x

    def compute_weights_at(self, x: FloatArray) -> FloatArray:
        """Return the weight of a new observation at `x`, which is clipped to the range of the data."""
        weighting = self.weighting
        if not weighting.variable:
            shape = x.shape if self.x_column_count == 1 else x.shape[:-1]
            return np.full(shape, np.nan if weighting is EXPLICIT else 1.0)
        clipped_x = np.clip(x, self.x.min(axis=0), self.x.max(axis=0))
        if weighting.variable == "s":
            order = self.x.argsort()
            replicate_sd = np.interp(clipped_x, self.x[order], self.weights[order] ** -0.5)
            return weighting.compute_weights(np.asarray(replicate_sd))
        return weighting.compute_weights(clipped_x if weighting.variable == "x" else self.predict(clipped_x))

    def require_one_x(self, purpose: str) -> None:
        if self.x_column_count > 1:
            raise UndefinedResultError(f"{purpose} needs a single x column; got {self.x_column_count}")

    def _require_line(self, statistic: str) -> None:
        if not self.is_line:
            subject = f"the {self.model.name} model" if self.x_column_count == 1 else "a fit to several x columns"
            raise UndefinedResultError(f"only a straight line has a {statistic}; for {subject}, see its coefficients")

    @property
    def _positive_df(self) -> int:
        if not self.df:
            raise UndefinedResultError(f"the residual variance requires df > 0; got n={self.n} for as many parameters")
        return self.df
