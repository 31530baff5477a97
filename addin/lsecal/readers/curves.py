"""Build one `Curve` per analyte and run from the `Measurements` of any reader."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from lsecal.common import size_limits
from lsecal.common.arrays import FloatArray, IndexArray
from lsecal.common.errors import LseError, OptionName
from lsecal.core.calibration.curve import Curve, CurveSource
from lsecal.core.method.config import MethodConfig
from lsecal.core.method.sample_types import SampleType
from lsecal.core.regression.observations import LeftOut
from lsecal.readers.curve_groups import GroupBuilder, parse_iso_timestamp
from lsecal.readers.formats.cell_grid import quote_cells
from lsecal.readers.measurements import CurveLabels, Measurements, factorize
from lsecal.readers.parsing.column_classification import classify_heading
from lsecal.readers.parsing.keywords import normalize_words
from lsecal.readers.parsing.uncertainty_headings import parse_uncertain_quantity
from lsecal.readers.parsing.units import is_unit, normalize_unit


def build_curves(measurements: Measurements, config: MethodConfig, source: CurveSource) -> list[Curve]:
    """Group readings into curves.

    Parameters
    ----------
    measurements : Measurements
        The result of a reader.
    config : MethodConfig
        Supplies the units, the custom sample types and the treatment of hidden rows.
    source : CurveSource
        The file's name and checksum.

    Returns
    -------
    list of Curve
        One per analyte and run, in the order of `labels_by_analyte` and then in file order.

    Raises
    ------
    LseError
        If no reading is usable, a size limit is exceeded, a standard is hidden, or units or weights differ.
    """
    size_limits.READINGS.check_count(len(measurements.row))
    if measurements.y_uncertainty is None and (
        config.input_options.y_uncertainty or config.input_options.x_uncertainty
    ):
        raise LseError(t"York regression requires {OptionName('y_uncertainty')} to name a column of a plain table")
    builder = _CurveBuilder(measurements, config, source)
    return [builder.build_curve(indices) for indices in builder.group_readings()]


class _CurveBuilder:
    """In each method, `indices` selects readings of one curve."""

    def __init__(self, measurements: Measurements, config: MethodConfig, source: CurveSource) -> None:
        self.table, self.options, self.source = measurements, config.input_options, source
        self.groups = GroupBuilder(measurements, self.options)
        unused = [label for label in measurements.unused_columns if label not in self.options.ignore_column]
        self.uncertainty_columns = {
            quantity: label
            for label in unused
            if source.format == "table" and (quantity := parse_uncertain_quantity(label))
        }

    def group_readings(self) -> list[IndexArray]:
        """Return the indices of each curve's readings."""
        table = self.table
        keys = np.zeros(len(table.row), np.intp)
        for column in (table.analyte, table.run):
            if column is not None:
                keys = keys * len(keys) + factorize(column)[1]
        used = np.flatnonzero(self.groups.is_used)
        # A key that only unused readings have is no curve; they are listed with the next used reading.
        orphans = np.flatnonzero(~np.isin(keys, keys[used])) if len(used) < len(keys) else used[:0]
        keys[orphans] = keys[used[used.searchsorted(orphans).clip(max=len(used) - 1)]]
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order])) + 1
        size_limits.CURVES.check_count(len(starts) + 1)
        groups = np.split(order, starts)
        size_limits.READINGS_OF_A_CURVE.check_count(max(map(len, groups)))
        ranks = {analyte: rank for rank, analyte in enumerate(table.labels_by_analyte)}
        return sorted(groups, key=lambda indices: (ranks.get(self._get_key(indices)[0], 0), indices[0]))

    def _get_key(self, indices: IndexArray) -> tuple[str, str]:
        first, analyte, run = indices[self.groups.is_used[indices].argmax()], self.table.analyte, self.table.run
        return "" if analyte is None else analyte[first], "" if run is None else run[first]

    def build_curve(self, indices: IndexArray) -> Curve:
        table, key = self.table, self._get_key(indices)
        labels = table.labels_by_analyte.get(key[0], table.labels)
        unused = indices[
            ~self.groups.is_used[indices] | (self.groups.is_qc[indices] & self.groups.is_excluded[indices])
        ]
        omissions = [(index, self._explain_unused(index)) for index in unused.tolist()]
        indices = indices[self.groups.is_used[indices]]
        is_standard, is_qc, is_blank, is_sample, has_nominal = (
            mask[indices]
            for mask in (
                self.groups.is_standard,
                self.groups.is_qc,
                self.groups.is_blank,
                self.groups.is_sample,
                self.groups.has_nominal,
            )
        )
        x_unit = self._resolve_x_unit(labels, indices[is_standard | is_qc])
        has_istd = table.istd_response is not None and not np.isnan(table.istd_response[indices]).all()
        net_responses, y = self._correct_responses(indices, has_istd)
        has_response = ~np.isnan(table.response[indices])
        is_empty = ~has_response & ~self.groups.is_censored[indices]
        is_omitted = {
            "the reference has no reading": has_response & np.isnan(net_responses),
            "the internal standard has no signal": has_response & np.isnan(y),
            "a standard with no concentration": is_standard & ~has_nominal,
            "a blank with no reading": is_blank & is_empty,
        }
        if len(labels.x) > 1:
            is_omitted["only standards are used with several x"] = (~is_standard & has_nominal) | is_sample | is_qc
            is_qc = is_sample = np.zeros_like(is_sample)
        omissions += [(index, reason) for reason, mask in is_omitted.items() for index in indices[mask].tolist()]
        unread_blanks = [(self.groups.names[i], self.groups.types[i]) for i in indices[is_blank & is_empty].tolist()]
        is_standard, is_blank = is_standard & has_nominal, is_blank & ~is_empty
        samples = self.groups.build_samples(indices[is_sample], y[is_sample], has_istd)
        is_replicate = np.bincount(samples.sample_indices)[samples.sample_indices] > 1
        unread = indices[is_sample][is_replicate & is_empty[is_sample]]  # a censored replicate flags its sample instead
        omissions += [(index, "a replicate with no reading") for index in unread.tolist()]
        return Curve(
            self.groups.build_standards(indices[is_standard], y[is_standard], has_istd),
            samples,
            self.groups.build_controls(indices[is_qc], y[is_qc], has_istd, samples.names),
            y[is_blank],
            name=", ".join(filter(None, key)),
            x_labels=[_append_unit(labels.x[0], labels.x_unit, x_unit), *labels.x[1:]],
            y_label=self._format_y_label(labels, has_istd),
            x_unit=x_unit,
            x_is_concentration=labels.x_is_concentration,
            x_is_added_amount=labels.x_is_added_amount,
            left_out=sorted([*table.left_out, *table.left_out_by_curve.get(key, ()), *self._list_left_out(omissions)]),
            source=replace(
                self.source,
                columns=self._describe_columns(labels, has_istd),
                unused_columns=table.unused_columns,
                unused_uncertainties=self._find_unused_uncertainties(labels),
            ),
            blank_names=self.groups.names[indices[is_blank]].tolist(),
            blank_details=self.groups.build_details(indices[is_blank], y[is_blank], has_istd),
            blank_dilutions=None if table.dilution is None else table.dilution[indices[is_blank]],
            unread_blanks=unread_blanks,
            excluded_wells=self._list_excluded_wells(unused),
            analyte=key[0],
            run=key[1],
            timestamp=self._find_start_time(indices),
        )

    def _find_unused_uncertainties(self, labels: CurveLabels) -> tuple[str, str]:
        if not (columns := self.uncertainty_columns):
            return "", ""
        x, y = (
            columns.get(normalize_words(classify_heading(label).bare_text)) or columns.get(axis, "")
            for axis, label in (("x", labels.x[0]), ("y", labels.y))
        )
        return x, "" if self.options.y_uncertainty else y

    def _list_excluded_wells(self, unused: IndexArray) -> list[tuple[str, str, float]]:
        if self.table.well is None:
            return []
        indices = unused[self.groups.is_excluded[unused] & ~self.groups.is_used[unused]]
        responses = self._correct_responses(indices, has_istd=False)[0].tolist()
        return list(zip(self.table.well[indices], self.groups.names[indices], responses, strict=True))

    def _correct_responses(self, indices: IndexArray, has_istd: bool) -> tuple[FloatArray, FloatArray]:
        """Return the responses minus the reference, and those divided by the internal standard."""
        table, net_responses = self.table, self.table.response[indices]
        with np.errstate(all="ignore"):
            if table.reference_response is not None:
                net_responses -= table.reference_response[indices]
            if table.istd_response is None or not has_istd:
                return net_responses, net_responses
            ratios = net_responses / (istd := table.istd_response[indices])
        return net_responses, np.where((istd > 0) & np.isfinite(ratios), ratios, np.nan)

    def _format_y_label(self, labels: CurveLabels, has_istd: bool) -> str:
        label = _append_unit(labels.y, labels.y_unit, self.options.y_unit)
        if self.table.reference_response is not None:
            label = f"({label} − {labels.reference})" if has_istd else f"{label} − {labels.reference}"
        return f"{label} / {labels.istd}" if has_istd else label

    def _find_start_time(self, indices: IndexArray) -> datetime | str | None:
        if self.table.timestamp is None:
            return None
        ordered = indices if self.groups.order is None else indices[np.argsort(self.groups.order[indices])]
        text = next(filter(None, self.table.timestamp[ordered]), None)
        return text and (parse_iso_timestamp(text) or text)

    def _explain_unused(self, index: int) -> str:
        if self.groups.exclusions is None or self.groups.types[index] is SampleType.NOT_MEASURED:
            return "not a standard, blank, QC or sample"
        return f"excluded ({self.groups.exclusions[index]})"

    def _list_left_out(self, omissions: list[tuple[int, str]]) -> list[LeftOut]:
        """Return the first reason for each row or well, with a quotation that identifies it."""
        table, left_out = self.table, {}
        for index, reason in omissions:
            row, well = int(table.row[index]), "" if table.well is None else table.well[index]
            if (row, well) not in left_out:
                cells = dict.fromkeys([well, self.groups.names[index]]) if well else table.grid.get_row_cells(row)
                left_out[row, well] = LeftOut(row, f"{reason}: {quote_cells(*cells)}")
        return list(left_out.values())

    def _resolve_x_unit(self, labels: CurveLabels, indices: IndexArray) -> str:
        column, expected = self.table.unit, self.options.x_unit
        units = [] if column is None else list(filter(None, dict.fromkeys(column[indices])))
        for unit in units[1:]:
            if column is not None and normalize_unit(unit) != normalize_unit(units[0]):
                cause = f"{unit!r} is not in {units[0]} like other rows; give them all in one unit"
                raise self.groups.build_row_error(indices[column[indices] == unit][0], cause)
        actual = labels.x_unit or next(filter(is_unit, units), "")
        if actual and expected and normalize_unit(actual) != normalize_unit(expected):
            message = t"{OptionName('x_unit')} is {expected}, but the file's is {actual}; units are not converted"
            raise LseError(message, value=expected)
        return expected or actual

    def _describe_columns(self, labels: CurveLabels, has_istd: bool) -> str:
        grid = self.table.grid
        uses = {use: text for use, text in labels.columns.items() if text and (has_istd or use != "internal standard")}
        description = ", ".join(f"{use}: {text}" for use, text in uses.items())
        return description + " (transposed table)" * grid.is_transposed + f" (sheet {grid.title})" * bool(grid.title)


def _append_unit(label: str, unit_in_label: str, unit: str | None) -> str:
    return f"{label} ({unit})" if unit and not unit_in_label else label
