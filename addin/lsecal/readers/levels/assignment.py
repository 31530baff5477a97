"""Apply the `levels` option, which gives nominal concentrations from outside the file, to any reader's result."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lsecal.common.arrays import BoolArray, FloatArray, IndexArray
from lsecal.common.errors import LseError, OptionName
from lsecal.common.patterns import compile_lazily
from lsecal.core.method.config import MethodConfig
from lsecal.core.method.sample_types import SampleType
from lsecal.readers.levels.table_file import Levels, normalize_level, read_level_table
from lsecal.readers.measurements import Measurements, ObjectArray, factorize
from lsecal.readers.parsing.analyte_names import parse_element
from lsecal.readers.parsing.sample_types import ROW_TYPES, RowType, classify_sample_type
from lsecal.readers.selection import drop_analytes, group_indices

_NUMBERED_LABEL = compile_lazily(r"(\D*?)[ _#-]*(\d{1,6})")
_LEVELS = OptionName("levels")


def apply_levels(measurements: Measurements, config: MethodConfig) -> Measurements:
    """Replace nominal concentrations with those of the `levels` option.

    Parameters
    ----------
    measurements : Measurements
        The result of a reader.
    config : MethodConfig
        Supplies `levels`, for all analytes or for each.

    Returns
    -------
    Measurements
        Without the analytes that have no nominals from either source; these are listed as left out.

    Raises
    ------
    LseError
        If the levels cannot be read, or do not correspond to the standards.
    """
    if measurements.nominal.ndim > 1:
        raise LseError(t"{_LEVELS} cannot be combined with several x columns")
    count = len(measurements.row)

    def get_texts(column: ObjectArray | None) -> ObjectArray:
        return np.full(count, "", object) if column is None else column.copy()

    indices_by_analyte = group_indices(get_texts(measurements.analyte))
    tables = _read_tables(config, indices_by_analyte)
    nominal, types, units = measurements.nominal.copy(), measurements.sample_type.copy(), get_texts(measurements.unit)
    labels, names = get_texts(measurements.level), get_texts(measurements.name)
    labels_by_analyte = dict(measurements.labels_by_analyte)
    for analyte, indices in indices_by_analyte.items():
        levels = config.resolve_analyte(analyte).input_options.levels
        try:
            if analyte in tables:
                values, types[indices] = _find_nominals(
                    tables[analyte], labels[indices], names[indices], types[indices]
                )
                is_listed = ~np.isnan(values) | _is_standard(types[indices])
                nominal[indices[is_listed]] = values[is_listed]
                units[indices] = tables[analyte].unit or units[indices]
            elif levels and not isinstance(levels, str):
                standards = indices[_is_standard(types[indices])]
                keys = labels[standards] if all(labels[standards]) else names[standards]
                nominal[standards] = _assign_list(levels, keys.tolist())
                _check_direction(measurements, standards, nominal[standards])
            else:
                continue
        except LseError as error:
            raise LseError(t"{error}", value=levels, location=analyte * (len(indices_by_analyte) > 1)) from None
        curve_labels = labels_by_analyte.get(analyte, measurements.labels)
        source = Path(levels).name if isinstance(levels, str) else "the given levels"
        columns = {"x": source} | {use: text for use, text in curve_labels.columns.items() if use != "x"}
        labels_by_analyte[analyte] = replace(
            curve_labels, x=("Concentration",), x_unit="", x_is_concentration=True, columns=columns
        )
        if curve_labels.x_unit and not any(units[indices]):
            units[indices] = curve_labels.x_unit
    ordered = {
        name: labels_by_analyte.get(name, measurements.labels)
        for name in (*measurements.labels_by_analyte, *indices_by_analyte)
    }
    return drop_uncalibrated_analytes(
        replace(measurements, nominal=nominal, sample_type=types, unit=units, labels_by_analyte=ordered)
    )


def _read_tables(config: MethodConfig, analytes: Collection[str]) -> dict[str, Levels]:
    """Return the levels of each analyte whose option names a file that lists it."""
    analytes_by_path: dict[str, list[str]] = {}
    for analyte in analytes:
        if isinstance(path := config.resolve_analyte(analyte).input_options.levels, str):
            analytes_by_path.setdefault(path, []).append(analyte)
    tables = [read_level_table(path, names, config.input_options) for path, names in analytes_by_path.items()]
    return {analyte: levels for table in tables for analyte, levels in table.items()}


def find_istd_names(config: MethodConfig, analytes: Collection[str]) -> dict[str, str | None]:
    """Return the internal standard, or None, of each analyte in a MassHunter ICP-MS calibration table."""
    elements = {analyte: element for analyte in analytes if (element := parse_element(analyte)) and element.mode}
    pairs: dict[str, str | None] = {}
    for analyte, levels in _read_tables(config, analytes).items() if elements else ():
        if levels.istd is None or analyte not in elements:
            continue
        mass = "".join(re.findall(r"\d+", levels.istd)[:1])
        candidates = [name for name, element in elements.items() if element.mass == mass]
        candidates.sort(key=lambda name: (elements[name].mode != elements[analyte].mode, "ISTD" not in name))
        if levels.istd and not candidates and not config.resolve_analyte(analyte).input_options.istd:
            remedy = t"export its CPS, or set {OptionName('istd')}"
            raise LseError(t"the internal standard {levels.istd!r} of {analyte!r} is not in the export; {remedy}")
        pairs[analyte] = next(iter(candidates), None)
    return pairs


def _is_standard(types: ObjectArray) -> BoolArray:
    return np.asarray((types == SampleType.STANDARD) | (types == SampleType.ANCHOR), bool)


def _find_nominals(
    levels: Levels, labels: ObjectArray, names: ObjectArray, types: ObjectArray
) -> tuple[FloatArray, ObjectArray]:
    """Return the nominals and the types. A sample that is listed by name is a standard, or else a check of them."""
    distinct, codes = factorize(zip(labels.tolist(), names.tolist(), types.tolist(), strict=True))
    has_standards = _is_standard(types).any()
    values, new_types = [], []
    for label, name, sample_type in distinct:
        row_type, keys = ROW_TYPES[sample_type], [name, label]
        if row_type is RowType.QC:
            keys.append(sample_type.value)
        elif row_type is RowType.SAMPLE:  # its level is a default, and a bare number its position
            keys = [name] * (not has_standards or not name.isdecimal())
        elif row_type not in (RowType.STANDARD, RowType.ANCHOR):
            keys = []
        else:
            numbered = _NUMBERED_LABEL.fullmatch(label or name)
            keys = [label, name, numbered[2] if numbered else ""]
        key = next((key for key in map(normalize_level, filter(None, keys)) if key in levels.values), None)
        if key is None and row_type is RowType.STANDARD:
            listed = ", ".join(list(levels.values)[:12])
            raise LseError(t"{_LEVELS} has no entry for the standard {label or name!r}; it has {listed}")
        value = np.nan if key is None else levels.values[key]
        if row_type is RowType.SAMPLE and not np.isnan(value):
            named = classify_sample_type(name)
            default = SampleType.CHECK_STANDARD if has_standards else SampleType.STANDARD
            sample_type = named if named and ROW_TYPES[named] in (RowType.QC, RowType.BLANK) else default
            sample_type = SampleType.BLANK if value == 0 and has_standards else sample_type
        values.append(value)
        new_types.append(sample_type)
    return np.array(values)[codes], np.array(new_types, object)[codes]


def _assign_list(levels: Sequence[float], labels: list[str]) -> FloatArray:
    """Return the nominal of each standard, given its level label or its name."""
    if not labels:
        raise LseError(t"no row is a standard; in {_LEVELS}, name a file that lists the standards by name")
    distinct, codes = factorize(labels)
    if len(distinct) == 1 and len(labels) == len(levels):
        return np.array(levels, float)
    if list(distinct) == [""]:
        counts = f"{len(levels)} values, and the {len(labels)} standards have no names or levels"
        raise LseError(t"{_LEVELS} has {counts}; give a value for each standard, in file order")
    matches = list(map(_NUMBERED_LABEL.fullmatch, distinct))
    numbers = [int(match[2]) for match in matches if match]
    is_numbered = len(set(numbers)) == len(distinct) and len({match[1].casefold() for match in matches if match}) == 1
    if len(levels) == len(distinct):
        # Numbers with gaps may be concentrations, so only consecutive ones override the file's order.
        if is_numbered and (max(numbers) - min(numbers) < len(numbers) or all(map(str.isdecimal, distinct))):
            ranks = np.argsort(np.argsort(numbers))
        elif len({label[:-1] for label in distinct}) == 1:  # such as "Cal A" to "Cal F"
            ranks = np.argsort(np.argsort(distinct))
        else:
            ranks = np.arange(len(distinct))
    elif is_numbered and min(numbers) > 0 and max(numbers) == len(levels):
        ranks = np.array(numbers) - 1
    else:
        counts = f"{len(levels)} values, but the standards have {len(distinct)} levels"
        raise LseError(t"{_LEVELS} has {counts} ({', '.join(distinct[:12])})")
    return np.array(levels, float)[ranks][codes]


def _check_direction(measurements: Measurements, standards: IndexArray, nominal: FloatArray) -> None:
    """Raise `LseError` for a list in reverse order. With evenly spaced levels, its fit would look perfect."""
    responses = measurements.response[standards]
    is_valid = ~np.isnan(responses)
    if measurements.labels.y_increases and len(set(nominal[is_valid])) > 2:
        x, y = (np.argsort(np.argsort(each[is_valid])) - (is_valid.sum() - 1) / 2 for each in (nominal, responses))
        if x @ y < -0.9 * (x @ x):
            raise LseError(t"the responses fall as {_LEVELS} rises; give the values in the order of the standards")


def drop_uncalibrated_analytes(measurements: Measurements) -> Measurements:
    """Leave out each analyte that has no standard with a nominal. Raise `LseError` if that is all of them."""
    is_calibrant = _is_standard(measurements.sample_type) & ~np.isnan(measurements.nominal)
    if not is_calibrant.any():
        raise LseError(t"no standard has a concentration; check the names and levels in {_LEVELS}")
    if measurements.analyte is None:
        return measurements
    uncalibrated = set(measurements.analyte.tolist()) - set(measurements.analyte[is_calibrant].tolist())
    return drop_analytes(measurements, uncalibrated, "has no standard with a concentration")
