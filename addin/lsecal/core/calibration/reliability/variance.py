"""Variance functions: the variance of a new reading and of the fitted curve, and a test of the weighting."""

from collections.abc import Callable
from math import log
from typing import NamedTuple

import numpy as np

from lsecal.common.arrays import BoolArray, FloatArray
from lsecal.common.errors import evaluate_or_nan
from lsecal.core.regression.fit import Fit
from lsecal.core.regression.weighting import EXPLICIT

# The candidates under 1/s2: powers of the covariate z, and z² + k², which has a constant component.
# Most candidates rise with z, so a constant variance is listed twice to balance them.
FITTED_POWERS = (-1.0, -0.5, 0.0, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0)
CROSSOVER_POWERS = (0.25, 0.5, 0.75)  # k is the least z raised to these; the greatest z is 1
ALTERNATIVE_POWERS = (0.0, 1.0, 2.0)  # the candidates against which any other named weighting is tested
# The gain in restricted log-likelihood that makes a candidate significant. A distant candidate rarely gains anything
# by chance, so it needs less. Together they are reached in under 5 % of correctly weighted runs.
MIN_LIKELIHOOD_GAIN, MIN_DISTANT_LIKELIHOOD_GAIN = 2.4, 0.8
MIN_DISTANT_DF, GAIN_PER_MISSING_DF = 4, 0.6  # with fewer df, chance gains are larger
MIN_DISTANT_LOG_RATIO = 4.8  # 1/x² is distant from no weighting over 2.1 decades of even ratios


class VarianceModel(NamedTuple):
    """A reading at x has variance sd² / compute_weights(x), and the fitted value sd² · compute_curve_variance(u)."""

    sd: float  # NaN if df = 0
    df: float
    compute_weights: Callable[[FloatArray], FloatArray]
    compute_curve_variance: Callable[[FloatArray], FloatArray]  # takes x on the model's scale


def build_variance_model(fit: Fit) -> VarianceModel:
    """Return the variance that the weighting implies or, under 1/s2, a fitted variance function.

    A level's replicate variance has too few degrees of freedom to be treated as known, so the function is the mean of
    the candidates, weighted by their restricted likelihood. The coefficients keep the replicates' weights, so their
    variance is the sandwich estimate under that function.
    """
    if fit.weighting.variable != "s" or fit.is_exact or fit.df < 2:
        sd = evaluate_or_nan(lambda: fit.error_sd)
        return VarianceModel(sd, fit.error_df, fit.compute_weights_at, fit.solution.compute_variance)
    candidates = _evaluate_candidates(fit, None, FITTED_POWERS, CROSSOVER_POWERS)
    likelihoods, scales = _score_candidates(fit, candidates)
    probabilities = np.exp(likelihoods - likelihoods.max())
    coefficients = probabilities / probabilities.sum() * scales
    influence = fit.basis * fit.weights
    covariance = influence * (coefficients @ candidates) @ influence.T

    def compute_weights(x: FloatArray) -> FloatArray:
        return np.asarray(1 / (coefficients @ _evaluate_candidates(fit, x, FITTED_POWERS, CROSSOVER_POWERS)))

    def compute_curve_variance(u: FloatArray) -> FloatArray:
        gradients = fit.solution.compute_basis(u)
        return np.asarray((covariance @ gradients * gradients).sum(axis=0))

    return VarianceModel(1.0, max(fit.df - 2, 1), compute_weights, compute_curve_variance)


def select_alternative(fit: Fit) -> tuple[float, float] | None:
    """Return the power and scale of a variance function that is significantly more likely than the fit's weighting."""
    if fit.weighting is EXPLICIT or fit.weighting.variable == "s" or fit.df < 2 or fit.is_exact:
        return None
    candidates = _evaluate_candidates(fit, None, ALTERNATIVE_POWERS)
    likelihoods, scales = _score_candidates(fit, candidates)
    likelihoods -= compute_required_gains(fit, candidates)
    best = int(likelihoods.argmax())
    # The basis is orthonormal under the fit's own weights, so their log-determinant is 0.
    own_likelihood = (float(np.log(fit.weights).sum()) - fit.df * log(fit.ss_res)) / 2
    return (ALTERNATIVE_POWERS[best], float(scales[best])) if likelihoods[best] >= own_likelihood else None


def compute_required_gains(fit: Fit, variances: FloatArray) -> FloatArray:
    """Return the likelihood gain that each row of `variances` needs.

    A row is distant if the logarithm of its ratio to the fit's own variance departs from its mean by
    `MIN_DISTANT_LOG_RATIO` in both directions. One direction alone may be a single standard of unit leverage.
    """
    log_ratios = np.log(variances * fit.weights)
    means = log_ratios.sum(axis=1) / fit.n
    distances = np.minimum(log_ratios.max(axis=1) - means, means - log_ratios.min(axis=1))
    distant_gain = MIN_DISTANT_LIKELIHOOD_GAIN + GAIN_PER_MISSING_DF * max(MIN_DISTANT_DF - fit.df, 0)
    return np.where(distances >= MIN_DISTANT_LOG_RATIO, distant_gain, MIN_LIKELIHOOD_GAIN)


def find_understated_variance(
    fit: Fit, alternative: tuple[float, float], x: FloatArray, weights: FloatArray
) -> BoolArray:
    """Mask each `x` at which `alternative`, from `select_alternative`, gives a larger variance than `weights` do."""
    power, scale = alternative
    return np.asarray(scale * _evaluate_candidates(fit, x, (power,))[0] > fit.residual_sd**2 / weights)


def compute_covariate(fit: Fit, x: FloatArray) -> FloatArray:
    """Return the quantity with which the variance is expected to rise."""
    model = fit.model
    if not model.has_intercept:  # a logistic curve, which may fall
        return np.abs(fit.predict(x))
    if model.x_scale.is_logarithmic and not model.y_scale.is_logarithmic:  # the noise is greatest at the least x
        return 1 + np.log10(np.maximum(fit.x.max() / x, 1))
    return np.abs(x)


def _evaluate_candidates(
    fit: Fit, x: FloatArray | None, powers: tuple[float, ...], crossover_powers: tuple[float, ...] = ()
) -> FloatArray:
    """Return one row of relative variances per candidate, at `x` or else at the standards."""
    z = compute_covariate(fit, fit.x)
    minimum, maximum = z[z > 0].min(), z.max()  # the covariate is limited to the standards' non-zero values
    if x is not None:
        z = np.minimum(compute_covariate(fit, x), maximum)
    z = np.maximum(z, minimum) / maximum
    variances = z ** np.array(powers)[:, None]
    if crossover_powers:
        crossovers = (minimum / maximum) ** np.array(crossover_powers)[:, None]
        variances = np.concatenate([variances, z**2 + crossovers**2])
    return variances / z**2 if fit.model.y_scale.is_logarithmic else variances  # the variance of log y is a CV²


def _score_candidates(fit: Fit, variances: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the restricted log-likelihood and s² of a refit, linearized about `fit`, with each row of `variances`."""
    columns = np.concatenate([fit.basis, fit.residuals[None]])
    products = np.array([columns / row @ columns.T for row in variances])
    log_determinant = np.linalg.slogdet(products[:, :-1, :-1]).logabsdet
    log_ss = np.linalg.slogdet(products).logabsdet - log_determinant
    likelihoods = -(np.log(variances).sum(axis=1) + log_determinant + fit.df * log_ss) / 2
    return np.where(np.isnan(likelihoods), -np.inf, likelihoods), np.exp(log_ss) / fit.df
