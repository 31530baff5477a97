"""Apply a method to a curve's measurements. Each result is computed on first access and cached."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lsecal.common.arrays import BoolArray, FloatArray, IndexArray, as_column
from lsecal.common.errors import evaluate_or_nan
from lsecal.core.calibration.addition import StandardAdditionResult, standard_addition
from lsecal.core.calibration.comparison import Candidate, compare_candidates
from lsecal.core.calibration.curve import Curve, ReadingDetails, Samples
from lsecal.core.calibration.diagnostics import Finding, compute_findings, list_input_findings
from lsecal.core.calibration.fitted_curve import FittedCurve, check_sample_weights, fit_curve
from lsecal.core.calibration.flags import SampleFlag
from lsecal.core.calibration.recovery import Recovery
from lsecal.core.calibration.reliability import known_uncertainties
from lsecal.core.calibration.reliability.variance import build_variance_model
from lsecal.core.calibration.reporting.preparation import has_preparation
from lsecal.core.calibration.reporting.reported_results import ReportedResults, report_results
from lsecal.core.calibration.reporting.result_notes import count_noted_results, format_result_notes
from lsecal.core.calibration.reporting.run_data import build_addition_data
from lsecal.core.calibration.run_qc.evaluation import RunQc, format_unjudged_note
from lsecal.core.calibration.run_qc.qc_check import summarize_checks
from lsecal.core.calibration.run_results import RunResults
from lsecal.core.calibration.samples import (
    QuantitationBasis,
    SampleResults,
    build_samples,
    solve_concentrations,
)
from lsecal.core.calibration.verdict import Evidence, Verdict, evaluate_rules, flag_affected_samples
from lsecal.core.method.detection_limits import LIMIT_METHODS, Limit, Noise, compute_limit
from lsecal.core.method.method import Method
from lsecal.core.method.sample_types import SampleType
from lsecal.core.regression.fit import Fit

_DEFAULT_METHOD = Method()
CALIBRATION_BLANK_TYPES = (SampleType.BLANK, SampleType.ICB, SampleType.CCB)


def calibrate(curve: Curve, method: Method = _DEFAULT_METHOD) -> Calibration:
    """Fit the standards of `curve` as `method` specifies.

    Parameters
    ----------
    curve : Curve
        The measurements.
    method : Method
        The model, weighting, rules and other options.

    Returns
    -------
    Calibration

    Raises
    ------
    LseError
        If the standards cannot be fitted, or `method` does not apply to `curve`.
    """
    fitted = fit_curve(curve, method)
    return Calibration(fitted.curve, method, fitted.fit, fitted.istd, fitted._exclusions, fitted.corrections)


class Calibration(FittedCurve):
    """A fitted curve and its results: QCs, limits, samples, diagnostics and the verdict."""

    def __repr__(self) -> str:
        return f"<Calibration {self.fit.equation()}, n = {self.fit.n}>"

    @property
    def is_plain_regression(self) -> bool:
        """Whether neither the data nor the method indicates that x is a concentration."""
        curve, method = self.curve, self.method
        extra_count = len(curve.samples.dilutions) + len(curve.controls.readings) + len(curve.blanks)
        has_options = method.rules or method.standard_addition or method.lod or method.loq
        is_calibration = curve.x_is_concentration or extra_count or has_options or not self.fit.model.has_intercept
        return self.fit.x_column_count > 1 or not is_calibration

    @property
    def controls(self) -> Recovery:
        """The back-calculated QCs. A matrix spike's recovery is net of its parent sample."""
        controls = self.curve.controls
        return self.run.controls if len(controls.readings) else Recovery(*[controls.readings] * 3)

    # Limits

    @cached_property
    def noise(self) -> Noise:
        """Only calibration blanks with a normal internal standard estimate the noise."""
        blanks, details = as_column(self.curve.blanks, "blanks"), self.curve.blank_details
        if len(blanks):
            is_usable = ~self.istd.find_abnormal(details, len(blanks))
            if details.types is not None:
                is_usable &= [each in CALIBRATION_BLANK_TYPES for each in details.types]
            blanks = blanks[is_usable]
        return Noise(self.fit, blanks, self.method.alpha)

    @cached_property
    def lod(self) -> Limit:
        return compute_limit(self.noise, "LOD", self.method.lod)

    @cached_property
    def loq(self) -> Limit:
        return compute_limit(self.noise, "LOQ", self.method.loq)

    @cached_property
    def limits(self) -> list[Limit]:
        return [compute_limit(self.noise, kind, name) for kind, methods in LIMIT_METHODS.items() for name in methods]

    # Samples

    @cached_property
    def run(self) -> RunResults:
        """The intermediate results of the samples, QCs and blanks."""
        return RunResults(self.curve, self.corrections, self._quantitation_basis)

    @cached_property
    def samples(self) -> SampleResults:
        samples = self.curve.samples
        results = self._add_verdict_flags(self.run.samples, samples).add_flags(
            self.run_qc.flag_samples(len(samples.dilutions))
        )
        return results.add_flags(self.run.reported.flag_conditions) if self.has_reported_results else results

    @cached_property
    def has_reported_results(self) -> bool:
        """Whether the method or the samples' preparation asks for more than concentrations."""
        return self.method.has_reporting_options or has_preparation(self.curve.samples.preparation)

    @cached_property
    def reported(self) -> ReportedResults:
        """Each sample's result as it is issued, or that of a standard addition."""
        if self.method.standard_addition:
            run = build_addition_data(self.curve, self._quantitation_basis, self.addition.concentration)
            return report_results(run, np.zeros(1, np.bool_))
        return self.run.reported

    @cached_property
    def noted_result_counts(self) -> tuple[int, ...]:
        """For each of `RESULT_NOTES`, the number of results to which it applies. Empty if none can apply."""
        if self.fit.x_column_count > 1 or not (self.has_reported_results or self.method.bracketed):
            return ()
        conditions = dict(self.reported.flag_conditions) if self.has_reported_results else {}
        if self.method.bracketed:
            conditions[SampleFlag.NOT_BRACKETED] = self.run.samples.has_flag(SampleFlag.NOT_BRACKETED)
        return count_noted_results(conditions)

    @cached_property
    def run_qc(self) -> RunQc:
        rules = self.method.rules
        return self.run.qc if rules and rules.has_run_qc(self.curve.blank_details.types or ()) else RunQc()

    def quantify(
        self,
        responses: ArrayLike,
        dilutions: ArrayLike = 1.0,
        weights: ArrayLike | None = None,
        *,
        censoring: IndexArray | None = None,
    ) -> SampleResults:
        """Quantify further samples with this calibration.

        Parameters
        ----------
        responses : array_like
            One response per sample, or one row of replicates per sample.
        dilutions : array_like
            One dilution factor, or one per sample.
        weights : array_like, optional
            The weight of one reading of each sample, for a fit with explicit weights.
        censoring : ndarray, optional
            A `Censoring` value for each response, in the shape of `responses`.

        Returns
        -------
        SampleResults

        Raises
        ------
        LseError
            If a response is infinite, a dilution or weight is not positive, or the lengths differ.
        """
        samples = build_samples(responses, dilutions, weights)
        if censoring is not None:
            samples = replace(samples, details=ReadingDetails(censoring=censoring.ravel()))
        check_sample_weights(samples, self.fit)
        return self._add_verdict_flags(self.run.quantify_further(samples), samples)

    def solve_concentrations(self, responses: FloatArray) -> tuple[FloatArray, BoolArray]:
        """Return the concentrations that `quantify` gives for single finite `responses`, and which are out of range."""
        with np.errstate(all="ignore"):
            scaled = self.fit.model.y_scale.to_model(responses)
            x, _, is_below, is_above = solve_concentrations(self.fit, self.range, self.method, scaled)
        return x, is_below | is_above

    def _add_verdict_flags(self, results: SampleResults, samples: Samples) -> SampleResults:
        return results.add_flags(flag_affected_samples(self.verdict, samples.dilutions)) if self.verdict else results

    @cached_property
    def _quantitation_basis(self) -> QuantitationBasis:
        fit, standard_x = self.fit, self.fit.x[self._is_scored[self.fit.used]]
        variance, limits = build_variance_model(fit), (self.lod.value, self.loq.value)
        return QuantitationBasis(
            fit, self.range, self.method, variance, self.istd, *limits, standard_x, self.scored_errors
        )

    @cached_property
    def addition(self) -> StandardAdditionResult:
        return standard_addition(self.fit, self.method.confidence, self.method.uses_inversion_interval)

    # Diagnostics and acceptance

    @cached_property
    def findings(self) -> list[Finding]:
        findings = compute_findings(self.fit, [self.standard_names[i] for i in self.fit.used.tolist()])
        return findings + list_input_findings(self.curve.source.unused_uncertainties)

    @cached_property
    def comparison(self) -> list[Candidate]:
        self.fit.require_one_x("the comparison")
        if known_uncertainties.has_known_uncertainties(self.curve):
            return []
        curve = replace(self.curve, standards=replace(self.curve.standards, weights=None), uncorrected=None)
        method = replace(
            self.method, standard_addition=False, standard_purity=None, blank_correction="none", bracketed=False
        )

        def fit_candidate(model: str, weights: str) -> tuple[Fit, FloatArray]:
            candidate = fit_curve(curve, replace(method, model=model, weights=weights))
            return candidate.fit, candidate.scored_errors

        return compare_candidates(fit_candidate, self.fit.model.name, len(self.fit.levels.x) < self.fit.n)

    @cached_property
    def verdict(self) -> Verdict | None:
        if self.method.rules is None:
            return None
        rse = evaluate_or_nan(lambda: self.rse)
        replicate_cv = self.run.samples.cv if self.method.rules.max_replicate_cv else np.empty(0)
        evidence = Evidence(
            self.curve, self.fit, self.standards, self.in_fit, self.anchors, self.controls, rse, self.istd, replicate_cv
        )
        verdict = evaluate_rules(self.method.rules, evidence, self.standard_names, summarize_checks(self.run_qc.checks))
        notes = format_unjudged_note(self.curve, self.method.rules) + format_result_notes(self.noted_result_counts)
        return verdict._replace(reason=verdict.reason + notes)
