"""Build the standards, samples, QCs and blanks of a curve from a selection of `Measurements`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from string.templatelib import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsecal.common.arrays import FloatArray, IndexArray
from lsecal.common.errors import LseError, OptionName
from lsecal.core.calibration.curve import Controls, Preparation, ReadingDetails, Samples, Standards
from lsecal.core.method.input_options import InputOptions
from lsecal.core.method.sample_types import SampleType
from lsecal.readers.measurements import HIDDEN_REASON, Measurements, ObjectArray, factorize
from lsecal.readers.parsing.sample_types import ROW_TYPES, RowType, find_parent, refine_sample_type

_TYPES_WITH_PARENT = {SampleType.MS, SampleType.MSD, SampleType.DUPLICATE}


class GroupBuilder:
    """Holds the masks, names and types of all readings. In each method, `indices` selects readings of one curve."""

    def __init__(self, measurements: Measurements, options: InputOptions) -> None:
        self.table, self.options = measurements, options
        count, dilution = len(measurements.row), measurements.dilution
        types, codes = factorize(measurements.sample_type)
        row_types = np.array([ROW_TYPES[sample_type] for sample_type in types], np.int8)[codes]
        self.is_anchor = row_types == RowType.ANCHOR
        self.is_standard = self.is_anchor | (row_types == RowType.STANDARD)
        self.exclusions = self._collect_exclusions()
        self.is_excluded = np.zeros(count, bool) if self.exclusions is None else self.exclusions != ""
        self.is_qc = row_types == RowType.QC  # an excluded QC stays, because it counts as failed
        self.is_blank, self.is_sample = (
            (row_types == each) & ~self.is_excluded for each in (RowType.BLANK, RowType.SAMPLE)
        )
        self.is_used = self.is_standard | self.is_qc | self.is_blank | self.is_sample
        if not self.is_used.any():
            raise LseError("no row of the table is a standard")
        self.has_nominal = ~np.isnan(measurements.nominal).reshape(count, -1).any(axis=1)
        self.is_censored = np.zeros(count, bool) if measurements.censoring is None else measurements.censoring != 0
        self.dilutions = np.broadcast_to(1.0, count) if dilution is None else np.nan_to_num(dilution, nan=1)
        self._row_objects = np.arange(measurements.row.max() + 1).astype(object)  # shared by the curves, for memory
        self.names = self._fill_missing_names()
        self.types = self._refine_types()
        self.order = _rank_timestamps(measurements.timestamp)

    def _collect_exclusions(self) -> ObjectArray | None:
        """Return the file's exclusions, with its hidden rows as the `hidden_rows` option decides."""
        table, hidden_rows = self.table, self.table.grid.hidden_rows
        if not hidden_rows or self.options.hidden_rows == "include":
            return table.exclusion
        exclusions = np.full(len(table.row), "", object) if table.exclusion is None else table.exclusion.copy()
        if self.options.hidden_rows == "exclude":
            exclusions[np.isin(table.row, list(hidden_rows)) & (exclusions == "")] = HIDDEN_REASON
            return exclusions
        is_hidden = np.isin(table.row, [row for row, is_filtered in hidden_rows.items() if not is_filtered])
        for index in np.flatnonzero(is_hidden & self.is_standard & (exclusions == "") & ~np.isnan(table.response))[:1]:
            include, exclude = OptionName("hidden_rows", "include"), OptionName("hidden_rows", "exclude")
            raise self.build_row_error(index, t"this standard is hidden; set {include} to fit it, or {exclude}")
        return table.exclusion

    def _refine_types(self) -> ObjectArray:
        if not (self.is_qc | self.is_blank).any():
            return self.table.sample_type
        types = self.table.sample_type.copy()
        for index in np.flatnonzero(self.is_qc | self.is_blank).tolist():
            if types[index] in (SampleType.QC, SampleType.BLANK):
                name, has_nominal = self.names[index], bool(self.has_nominal[index])
                types[index] = refine_sample_type(types[index], name, has_nominal, self.options.types)
        return types

    def _fill_missing_names(self) -> ObjectArray:
        """Name an unnamed reading by its well or its row."""
        table = self.table
        names = np.full(len(table.row), "", object) if table.name is None else table.name.copy()
        if table.well is not None:
            names = np.where(names == "", table.well, names)
        is_unnamed = (names == "") & (~self.is_standard | (table.name is not None))
        rows, codes = np.unique(table.row[is_unnamed], return_inverse=True)
        names[is_unnamed] = np.array([f"row {row}" for row in rows.tolist()], object)[codes]
        return names

    def build_details(self, indices: IndexArray, y: FloatArray, has_istd: bool) -> ReadingDetails:
        table = self.table
        return ReadingDetails(
            rows=self._row_objects[table.row[indices]].tolist(),
            order=indices if self.order is None else self.order[indices],
            wells=_select_list(table.well, indices),
            types=self.types[indices].tolist(),
            censoring=_select_array(table.censoring, indices),
            raw_responses=table.response[indices] if has_istd or table.reference_response is not None else y,
            reference_responses=_select_array(table.reference_response, indices),
            istd_responses=_select_array(table.istd_response, indices) if has_istd else None,
            istd_amounts=_select_array(table.istd_amount, indices) if has_istd else None,
            x_uncertainties=_select_array(table.x_uncertainty, indices),
            y_uncertainties=_select_array(table.y_uncertainty, indices),
            mentions_dilution=_select_array(table.mentions_dilution, indices),
        )

    def _build_preparation(self, indices: IndexArray) -> Preparation:
        table = self.table
        return Preparation(
            sample_weights=_select_array(table.sample_weight, indices),
            weight_unit=table.weight_unit,
            final_volumes=_select_array(table.final_volume, indices),
            volume_unit=table.volume_unit,
            percent_solids=_select_array(table.percent_solids, indices),
            parents=_select_list(table.parent, indices),
            conditions=_select_list(table.condition, indices),
        )

    def build_standards(self, indices: IndexArray, y: FloatArray, has_istd: bool) -> Standards:
        table, anchors, details = self.table, self.is_anchor[indices], self.build_details(indices, y, has_istd)
        return Standards(
            table.nominal[indices],
            y,
            names=None if table.name is None and table.well is None else self.names[indices].tolist(),
            rows=details.rows,
            exclusions=_select_list(self.exclusions, indices) if self.is_excluded[indices].any() else None,
            anchors=anchors.tolist() if anchors.any() else None,
            weights=_select_array(table.weight, indices),
            details=details,
        )

    def build_controls(self, indices: IndexArray, y: FloatArray, has_istd: bool, samples: Sequence[str]) -> Controls:
        names, details = self.names[indices].tolist(), self.build_details(indices, y, has_istd)
        preparation, types = self._build_preparation(indices), self.types[indices].tolist()
        if not _TYPES_WITH_PARENT.isdisjoint(types):
            sample_names, given = set(samples), preparation.parents or [""] * len(names)
            parents = [
                parent or (find_parent(name, sample_names) if sample_type in _TYPES_WITH_PARENT else "")
                for name, sample_type, parent in zip(names, types, given, strict=True)
            ]
            preparation = replace(preparation, parents=parents)
        is_duplicate = np.array([sample_type is SampleType.DUPLICATE for sample_type in types], bool)
        return Controls(
            names,
            np.where(is_duplicate, np.nan, self.table.nominal[indices].ravel()),
            y,
            self.dilutions[indices],
            exclusions=_select_list(self.exclusions, indices) if self.is_excluded[indices].any() else None,
            details=details,
            preparation=preparation,
        )

    def build_samples(self, indices: IndexArray, y: FloatArray, has_istd: bool) -> Samples:
        """Readings are replicates if their name, condition, dilution and preparation are equal."""
        table, names, dilutions = self.table, self.names[indices].tolist(), self.dilutions[indices]
        if table.condition is not None:
            names = _disambiguate_names(names, table.condition[indices].tolist(), "{} ({})")
        if len(indices) and dilutions.min() < dilutions.max():
            names = _disambiguate_names(names, dilutions.tolist(), "{} (dilution {:.12g})")
        columns = (table.sample_weight, table.final_volume, table.percent_solids)
        preparations = [np.nan_to_num(column[indices]).tolist() for column in columns if column is not None]
        if len(set(names)) == len(names):  # a set takes a third of the memory of the factorization
            sample_indices = positions = np.arange(len(names))
        else:
            sample_indices = factorize(zip(names, *preparations, strict=True) if preparations else names)[1]
            positions = np.flatnonzero(np.diff(np.maximum.accumulate(sample_indices), prepend=-1))
        firsts = indices[positions]
        if table.weight is not None:
            differs = np.nan_to_num(table.weight[indices]) != np.nan_to_num(table.weight[firsts][sample_indices])
            if differs.any():
                raise self.build_row_error(indices[differs][0], "the replicates of a sample must have equal weights")
        return Samples(
            names if len(positions) == len(names) else [names[position] for position in positions.tolist()],
            y,
            sample_indices,
            self.dilutions[firsts],
            _select_array(table.weight, firsts),
            details=self.build_details(indices, y, has_istd),
            preparation=self._build_preparation(firsts),
        )

    def build_row_error(self, index: int | np.intp, cause: str | Template) -> LseError:
        return LseError(cause, location=self.table.grid.format_location(int(self.table.row[index])))


def _select_array(column: NDArray[Any] | None, indices: IndexArray) -> NDArray[Any] | None:
    return None if column is None else column[indices]


def _select_list(column: ObjectArray | None, indices: IndexArray) -> list[str] | None:
    return None if column is None else list(column[indices].tolist())


def _disambiguate_names(names: list[str], values: list[Any], pattern: str) -> list[str]:
    """Append the value to each name that occurs with several values."""
    pairs = list(zip(names, values, strict=True))
    counts = Counter(name for name, _ in set(pairs))
    return [pattern.format(name, value) if counts[name] > 1 and value != "" else name for name, value in pairs]


def parse_iso_timestamp(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        return None


def _rank_timestamps(timestamps: ObjectArray | None) -> IndexArray | None:
    """Return each reading's rank in time, or None for file order, unless every timestamp is in ISO 8601 format."""
    if timestamps is None:
        return None
    texts, codes = factorize(timestamps)
    times = list(takewhile(bool, map(parse_iso_timestamp, texts)))
    if len(times) < len(texts):
        return None
    return np.argsort(np.argsort(np.array(times, "datetime64[us]")[codes], kind="stable"))
