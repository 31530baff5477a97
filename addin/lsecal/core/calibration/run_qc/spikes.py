"""Matrix spikes and duplicates: the parent sample, the recovery net of it, and the relative percent difference."""

import re
from collections import defaultdict
from math import isnan, nan
from typing import NamedTuple

import numpy as np

from lsecal.common.arrays import FloatArray
from lsecal.common.patterns import compile_lazily
from lsecal.core.calibration.curve import Preparation
from lsecal.core.calibration.reporting.preparation import get_filled_column
from lsecal.core.calibration.reporting.run_data import RunData
from lsecal.core.method.qc_rules import SPIKE_TYPES
from lsecal.core.method.sample_types import SampleType

PARENTED_TYPES = (*SPIKE_TYPES, SampleType.DUPLICATE)
_SUFFIX = compile_lazily(
    r"[\s_(-]*(?:msd?|lfmd?|dup(?:licate)?|(?:matrix )?spike(?: dup(?:licate)?)?)\)?$", re.IGNORECASE
)
_DILUTION_SUFFIX = compile_lazily(r" \(dilution [\d.e+-]+\)$")  # readers add it to a name with several dilutions


class ParentComparison(NamedTuple):
    """One entry per QC reading. The concentrations are in that reading's preparation; NaN where they do not apply."""

    parent_indices: list[list[int]]  # the samples that are its parent's preparations
    background: FloatArray  # the parent's concentration
    counterpart: FloatArray  # what the RPD compares it with: the parent of a duplicate, or the MS of an MSD
    rpd: FloatArray
    parent_dilutions: FloatArray  # of the parent's preparations that give `background`: the nearest to the QC's own


def compare_with_parents(run: RunData, found: FloatArray) -> ParentComparison:
    """Relate each MS, MSD and duplicate, with the concentrations `found`, to its parent sample."""
    controls, samples, count = run.curve.controls, run.curve.samples, len(found)
    comparison = ParentComparison([[] for _ in range(count)], *np.full((4, count), nan))
    indices = np.flatnonzero(controls.details.match_types(count, *PARENTED_TYPES)).tolist()
    if not indices or not (types := controls.details.types):
        return comparison
    samples_by_name = defaultdict(list)
    for index, name in enumerate(samples.names):
        samples_by_name[normalize_sample_name(name)].append(index)
    loads = _compute_loads(controls.preparation, count)
    sample_loads = _compute_loads(samples.preparation, len(samples.dilutions))
    # An undetected or negative parent contributes nothing; a saturated one is unknown.
    parent_values = np.where(run.estimates == np.inf, nan, np.maximum(run.estimates, 0))

    spikes_by_parent: defaultdict[str, list[int]] = defaultdict(list)
    parent_names = {i: find_parent_name(controls.names[i], controls.preparation, i) for i in indices}
    for i in indices:
        if types[i] == SampleType.MS:
            spikes_by_parent[parent_names[i]].append(i)
    for i in indices:
        if parents := samples_by_name.get(parent_names[i]):
            comparison.parent_indices[i] = parents
            dilutions = samples.dilutions[parents]
            comparison.parent_dilutions[i] = nearest = dilutions[
                np.abs(np.log(dilutions / controls.dilutions[i])).argmin()
            ]
            selected = [index for index in parents if samples.dilutions[index] == nearest]
            comparison.background[i] = _scale_to_load(parent_values, sample_loads, selected, loads[i])
        if types[i] == SampleType.DUPLICATE:
            comparison.counterpart[i] = comparison.background[i]
        elif types[i] == SampleType.MSD and (spikes := spikes_by_parent.get(parent_names[i])):
            comparison.counterpart[i] = _scale_to_load(found, loads, spikes, loads[i])
    own, other = np.maximum(found, 0), np.maximum(comparison.counterpart, 0)
    return comparison._replace(rpd=200 * np.abs(own - other) / np.where(own + other > 0, own + other, nan))


def normalize_sample_name(name: str) -> str:
    """Return the key that all dilutions and preparations of a sample share."""
    return _DILUTION_SUFFIX.sub("", name).casefold()


def find_parent_name(name: str, preparation: Preparation, index: int) -> str:
    return normalize_sample_name((preparation.parents[index] if preparation.parents else "") or _SUFFIX.sub("", name))


def _compute_loads(preparation: Preparation, count: int) -> list[tuple[float, float]]:
    """Return each preparation's sample weight and final volume, or NaN."""
    columns = map(get_filled_column, (preparation.sample_weights, preparation.final_volumes))
    values = [np.full(count, nan) if column is None else np.where(column > 0, column, nan) for column in columns]
    return list(zip(values[0].tolist(), values[1].tolist(), strict=True))


def _scale_to_load(
    values: FloatArray, loads: list[tuple[float, float]], indices: list[int], load: tuple[float, float]
) -> float:
    """Average `values` as if prepared with `load`. An unstated weight or volume is taken to be the same in both."""
    total = 0.0
    for index in indices:
        weight_ratio, volume_ratio = (load[k] / loads[index][k] for k in (0, 1))
        total += (
            values[index] * (1 if isnan(weight_ratio) else weight_ratio) / (1 if isnan(volume_ratio) else volume_ratio)
        )
    return total / len(indices)
