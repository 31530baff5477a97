"""Read the specimens of a method comparison from a file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

import numpy as np

from lsecal.common import size_limits
from lsecal.common.arrays import BoolArray, FloatArray, IndexArray
from lsecal.common.errors import LseError, OptionName, prefix_errors
from lsecal.core.calibration.curve import CurveSource
from lsecal.core.method.input_options import InputOptions
from lsecal.core.regression.observations import LeftOut
from lsecal.core.studies.method_comparison import PairedResults
from lsecal.readers.formats.cell_grid import CellGrid, quote_cells
from lsecal.readers.formats.detection import read_grids
from lsecal.readers.inference.column import Column
from lsecal.readers.inference.exclusions import parse_exclusions
from lsecal.readers.inference.layouts.table_detection import find_table
from lsecal.readers.inference.number_columns import NumberParser
from lsecal.readers.inference.table import Table
from lsecal.readers.measurements import HIDDEN_REASON, ObjectArray, factorize
from lsecal.readers.paired.columns import PairedColumns, has_identifier_heading, select_paired_columns
from lsecal.readers.parsing.column_classification import Role
from lsecal.readers.parsing.keywords import is_summary_label
from lsecal.readers.parsing.numbers import classify_censoring
from lsecal.readers.parsing.units import normalize_unit

MAX_REPLICATE_COUNT = 20  # of one specimen by one method
_REPLICATE_NUMBER = re.compile(r"(?<=\S)[ _.-]*(?:rep\w* ?)?\d\d?$", re.IGNORECASE)


def read_paired_results(content: bytes, name: str, options: InputOptions) -> list[PairedResults]:
    """Read two methods' results for the same specimens.

    Parameters
    ----------
    content : bytes
        A text file or a workbook.
    name : str
        The file's name, for reports and errors.
    options : InputOptions
        The columns, the sheet and the number style, where the content does not determine them.

    Returns
    -------
    list of PairedResults
        One per analyte, or per value of `options.by`.

    Raises
    ------
    LseError
        If the file is unreadable or ambiguous, a cell is invalid, or the methods' units differ.
    """
    with prefix_errors(name):
        table = _select_table(read_grids(content, options))
        columns = select_paired_columns(table, options)
        unused = [column.label for column in columns.unused]
        source = CurveSource(name, sha256(content).hexdigest(), _describe_columns(table, columns), "table", unused)
        return _PairReader(table, columns, options).read_studies(source)


def _select_table(grids: Sequence[CellGrid]) -> Table:
    tables = list(filter(None, map(find_table, grids)))
    if not tables:
        raise LseError("there is no table of numbers; each method's results must be in a column of their own")
    if len(tables) > 1:
        titles, example = ", ".join(repr(t.grid.title) for t in tables), OptionName("sheet", tables[0].grid.title)
        raise LseError(t"several sheets contain a table ({titles}); choose one, as with {example}")
    return tables[0]


def _join_labels(columns: Sequence[Column]) -> str:
    return " + ".join(column.label for column in columns)


def _format_method_name(columns: Sequence[Column]) -> str:
    """Return the headings without their unit or, for numbered replicates, their common part."""
    texts = [column.heading.bare_text or column.label for column in columns]
    stems = {_REPLICATE_NUMBER.sub("", text) for text in texts}
    return stems.pop() if len(stems) == 1 < len(texts) else " + ".join(texts)


def _describe_columns(table: Table, columns: PairedColumns) -> str:
    uses = {"x": columns.x, "y": columns.y, "specimens": columns.names, "studies by": columns.groups}
    uses["exclusions"] = [*columns.exclude, *columns.include]
    texts = {use: _join_labels(each) for use, each in uses.items() if each}
    if methods := columns.methods:
        for axis, label in (("x", methods.x), ("y", methods.y)):
            texts[axis] += f" where {methods.column.label} is {label}"
    description = ", ".join(f"{use}: {text}" for use, text in texts.items())
    grid = table.grid
    return description + " (transposed table)" * grid.is_transposed + f" (sheet {grid.title})" * bool(grid.title)


class _PairReader:
    """Arrays have an entry per row of the table's body. `reasons` is "" for each row that is in use."""

    def __init__(self, table: Table, columns: PairedColumns, options: InputOptions) -> None:
        self.table, self.columns, self.options = table, columns, options
        self.reasons = self._classify_rows()
        self.is_data = self.reasons == ""
        self._exclude_rows()
        self.has_x, self.has_y = self._classify_methods()
        is_used, results = self.reasons == "", [*columns.x, *columns.y]
        parser = NumberParser(table, options.decimal, results)
        self.x, self.y = (np.column_stack([parser.parse_numbers(c, is_used) for c in each]) for each in columns[:2])
        self.is_censored = np.any([_find_censored(column) for column in results], axis=0)
        self._reject_dilutions(is_used)

    def _classify_rows(self) -> ObjectArray:
        table, columns = self.table, self.columns
        reasons = np.full(len(table.row_numbers), "", object)
        results = [*columns.x, *columns.y]
        has_number = np.any([column.parsed.is_number for column in results], axis=0)
        cell_counts = np.sum([column.is_filled for column in table.columns if column.number], axis=0)
        reasons[~has_number & (cell_counts < 2)] = "no result"
        labels = [column for column in table.columns if column in (*columns.names, *columns.unused, columns.replicate)]
        for column in labels[:2]:
            reasons[column.map_texts(is_summary_label, bool)] = "a summary"
        reasons[table.is_repeated_header] = "a repeated header"
        return reasons

    def _exclude_rows(self) -> None:
        table, action = self.table, self.options.hidden_rows
        exclusions = parse_exclusions(table, self.columns, self.is_data, self.is_data)
        if action == "exclude":
            exclusions[np.isin(table.row_numbers, list(table.grid.hidden_rows)) & (exclusions == "")] = HIDDEN_REASON
        elif action is None:
            is_hidden = np.isin(table.row_numbers, list(table.grid.hidden_rows)) & self.is_data & (exclusions == "")
            include, exclude = OptionName("hidden_rows", "include"), OptionName("hidden_rows", "exclude")
            table.reject_cells(is_hidden, self.columns.x[0], t"is in a hidden row; set {include} or {exclude}")
        for row in np.flatnonzero(self.is_data & (exclusions != "")).tolist():
            self.reasons[row] = f"excluded ({exclusions[row]})"

    def _classify_methods(self) -> tuple[BoolArray, BoolArray]:
        """Return which rows have results of x, and of y. In wide format every row has both."""
        if not (methods := self.columns.methods):
            return self.is_data, self.is_data
        column, is_used = methods.column, self.reasons == ""
        if (is_unlabelled := is_used & ~column.is_filled).any():
            raise self.table.build_error(
                is_unlabelled.argmax(), column, f"the row has no method under {column.label!r}"
            )
        has_x, has_y = column.text == methods.x, column.text == methods.y
        is_other = is_used & ~has_x & ~has_y
        self.reasons[is_other], self.is_data[is_other] = "another method", False
        return has_x, has_y

    def _reject_dilutions(self, is_used: BoolArray) -> None:
        for column in self.columns.unused:
            if column.heading.role is Role.DILUTION and column not in self.columns.ignored:
                remedy = t"give final results, and set {OptionName('ignore_column', column.label)}"
                is_diluted = is_used & column.is_filled & (column.estimates != 1)
                self.table.reject_cells(is_diluted, column, t"is not applied in a comparison; {remedy}")

    def read_studies(self, source: CurveSource) -> list[PairedResults]:
        rows, groups = np.flatnonzero(self.is_data), self.columns.groups
        if not len(rows):
            raise LseError("no row of the table has a result")
        texts = [_fill_down(column, rows) for column in groups]
        labels, codes = factorize(map(", ".join, zip(*texts, strict=True)) if texts else [""] * len(rows))
        size_limits.CURVES.check_count(len(labels))
        parts = np.split(rows[np.argsort(codes, kind="stable")], np.bincount(codes).cumsum()[:-1])
        shared = [*self.table.left_out, *self._list_left_out(np.flatnonzero(~self.is_data))]
        studies = [self._read_study(part, label, source) for label, part in zip(labels, parts, strict=True)]
        return [replace(study, left_out=sorted([*shared, *study.left_out])) for study in studies]

    def _read_study(self, rows: IndexArray, analyte: str, source: CurveSource) -> PairedResults:
        names, specimens = self._identify_specimens(rows)
        is_used = self.reasons[rows] == ""
        used, specimens = rows[is_used], specimens[is_used]
        x, y = (
            self._collect_replicates(values[used[mask]], specimens[mask], len(names))
            for values, mask in ((self.x, self.has_x[used]), (self.y, self.has_y[used]))
        )
        # The mean of the uncensored replicates is biased, so one censored result removes its specimen.
        problems = np.select(
            [np.bincount(specimens, self.is_censored[used], len(names)) > 0, np.isnan(x).all(1), np.isnan(y).all(1)],
            ["a result of the specimen is censored", "no result for x", "no result for y"],
            "",
        )
        self.reasons[used] = problems[specimens].tolist()
        is_partial = np.isnan(self.x[used]).any(axis=1) | np.isnan(self.y[used]).any(axis=1)
        self.reasons[used[is_partial & (self.reasons[used] == "")]] = "a missing replicate; the others are used"
        is_complete, left_out = problems == "", self._list_left_out(rows[self.reasons[rows] != ""])
        kept_names = np.array(names, object)[is_complete].tolist()
        x_label, y_label = self._build_labels(used)
        return PairedResults(x[is_complete], y[is_complete], kept_names, x_label, y_label, analyte, left_out, source)

    def _identify_specimens(self, rows: IndexArray) -> tuple[list[str], IndexArray]:
        """Return the specimens' names, and each row's index among them. Rows with equal names are replicates."""
        table, columns = self.table, self.columns
        texts = [""] * len(rows)
        if columns.names:
            cells = [
                _fill_down(each, rows) if columns.replicate else each.text[rows].tolist() for each in columns.names
            ]
            texts = [" ".join(parts).strip() for parts in zip(*cells, strict=True)]
            if len(rows) <= 2 * texts.count("") < 2 * len(rows):
                remedy = t"repeat the name for a replicate, or set {OptionName('name_column', 'none')}"
                cause = t"the row has no name under {columns.names[0].label!r}; {remedy}"
                raise table.build_error(rows[texts.index("")], columns.names[0], cause)
        numbers = table.row_numbers[rows].tolist()
        names, specimens = factorize(text or f"row {number}" for text, number in zip(texts, numbers, strict=True))
        if len(names) < len(rows) and not self.options.name_column:
            self._reject_distinct_rows(rows, names, specimens)
        return names, specimens

    def _reject_distinct_rows(self, rows: IndexArray, names: Sequence[str], specimens: IndexArray) -> None:
        """Equally named rows that differ in a visit, a matrix or an analyte may not be replicates."""
        _, first_indices, sets = np.unique(2 * specimens + self.has_y[rows], return_index=True, return_inverse=True)
        first_rows = rows[first_indices][sets]  # in long format, only one method's rows are replicates
        names_column, is_repeat = self.columns.names[0], np.isin(np.arange(len(self.reasons)), rows[rows != first_rows])
        if not (has_identifier_heading(names_column) or self.columns.replicate):
            use, ignore = OptionName("name_column", names_column.label), OptionName("name_column", "none")
            cause = t"repeats; set {use} if such rows are replicates of one specimen, or else {ignore}"
            self.table.reject_cells(is_repeat, names_column, cause)
        for column in self.columns.unused:
            is_measurement = column.is_numeric and not all(map(str.isdecimal, column.preview))
            is_number = column.heading.role is Role.ROW_NUMBER
            differs = (column.codes[rows] != column.codes[first_rows]) & column.is_filled[rows]
            if differs.any() and not (is_measurement or is_number or column in self.columns.ignored):
                index, label = int(differs.argmax()), column.label
                first, second = (OptionName("name_column", each) for each in (names_column.label, label))
                cause = (
                    t"{label!r} distinguishes rows named {quote_cells(names[specimens[index]])}; set {first} {second} "
                    t"for separate specimens, {OptionName('by', label)} for separate studies, or "
                    t"{OptionName('ignore_column', label)} for replicates"
                )
                raise self.table.build_error(rows[index], column, cause)

    def _collect_replicates(self, values: FloatArray, specimens: IndexArray, specimen_count: int) -> FloatArray:
        """Return a row per specimen from a row of `values` per file row, padded with NaN."""
        counts, order = np.bincount(specimens, minlength=specimen_count), np.argsort(specimens, kind="stable")
        if (count := int(counts.max()) * values.shape[1]) > MAX_REPLICATE_COUNT:
            remedy = t"check {OptionName('name_column')}, which may be none"
            raise LseError(t"a specimen has {count} replicates, and the limit is {MAX_REPLICATE_COUNT}; {remedy}")
        replicates = np.full((specimen_count, max(int(counts.max()), 1), values.shape[1]), np.nan)
        positions = np.arange(len(order)) - (counts.cumsum() - counts)[specimens[order]]
        replicates[specimens[order], positions] = values[order]
        return replicates.reshape(specimen_count, -1)

    def _build_labels(self, rows: IndexArray) -> list[str]:
        """Return the labels of x and y. Raise `LseError` if units differ, because differences are then meaningless."""
        columns, options = self.columns, self.options
        units = [column.unit for column in (*columns.x, *columns.y)] + [options.x_unit or "", options.y_unit or ""]
        units += np.unique(columns.unit.text[rows]).tolist() if columns.unit else []
        distinct = list({normalize_unit(unit): unit for unit in units if unit}.values())
        if len(distinct) > 1:
            raise LseError(f"the results must have one unit; got {distinct[0]} and {distinct[1]}. Convert one of them")
        methods = columns.methods
        names = (methods.x, methods.y) if methods else (_format_method_name(columns.x), _format_method_name(columns.y))
        return [name + f" ({''.join(distinct)})" * bool(distinct) for name in names]

    def _list_left_out(self, rows: IndexArray) -> list[LeftOut]:
        table = self.table
        return [
            LeftOut(int(table.row_numbers[row]), f"{self.reasons[row]}: {quote_cells(*table.get_cells(row))}")
            for row in rows.tolist()
        ]


def _fill_down(column: Column, rows: IndexArray) -> list[str]:
    return [column.distinct_texts[code] for code in column.fill_down(rows).tolist()]


def _find_censored(column: Column) -> BoolArray:
    is_censored = column.parsed.is_annotated & ~column.parsed.is_number
    is_censored[is_censored] = [bool(classify_censoring(text)) for text in column.text[is_censored]]
    return np.asarray(is_censored)
