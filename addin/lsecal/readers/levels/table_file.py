"""Read a table of nominal concentrations by level and analyte: the file that the `levels` option names."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lsecal.common.errors import LseError, prefix_errors
from lsecal.common.input_file import read_input_bytes
from lsecal.common.patterns import compile_lazily
from lsecal.core.method.input_options import InputOptions
from lsecal.readers.formats.cell_grid import CellGrid
from lsecal.readers.formats.detection import read_grids
from lsecal.readers.parsing.analyte_names import match_analytes, normalize_name
from lsecal.readers.parsing.cell_numbers import CellNumberParser
from lsecal.readers.parsing.numbers import is_missing_value, is_number
from lsecal.readers.parsing.units import CONCENTRATION_UNIT, is_unit, normalize_unit

_LEVEL_PREFIX = compile_lazily(r"^(?:level|lvl|niveau|nivel|stufe)[#._-]?(?=.)")
_KEY_HEADING = compile_lazily(
    r"(?:cal\w* )?(?:level|lvl|(?:(?:sample|standard|std) ?)?(?:name|id)|sample|standard|std)", re.I
)
_ANALYTE_HEADING = compile_lazily(r"(?:analyte|compound|component|element|target)(?: name)?", re.IGNORECASE)
_VALUE_HEADING = compile_lazily(r"(?:\w+\.? )?(?:conc\w*\.?|konz\w*\.?|nominal|amount|quantity|value)|x", re.IGNORECASE)
_UNIT_SUFFIX = compile_lazily(r"(.*?) *[(\[] *([^()\[\]]*?) *[)\]]")
_ICPMS_LEVEL_HEADING = compile_lazily(r"Level ?\d+|.*\bQC\d\)?")
_EXAMPLE = "give a row per level or standard name, and a column per analyte"
ANY_ANALYTE = ""


@dataclass
class Levels:
    """The nominal concentrations of one analyte."""

    values: dict[str, float] = field(default_factory=dict)  # by `normalize_level`; NaN if a level lacks the analyte
    unit: str = ""
    istd: str | None = None  # the mass of its internal standard, "" for none, or None if the table does not say


@dataclass(frozen=True)
class _Entry:
    analyte: str
    level: str
    row: int
    column: int
    unit: str = ""
    istd: str | None = None


def normalize_level(label: str) -> str:
    """Return a key under which "Level 01" equals "1"."""
    key = _LEVEL_PREFIX.sub("", normalize_name(label))
    return key.lstrip("0") or "0" if key.isdecimal() else key


def read_level_table(path: str, analytes: Collection[str], options: InputOptions) -> dict[str, Levels]:
    """Read the levels of the analytes that a file lists.

    Parameters
    ----------
    path : str
        A text file or a workbook. Its levels are in rows or in columns, or it has a row per level and analyte.
    analytes : collection of str
        The analytes' names in the data.
    options : InputOptions
        Supplies the decimal mark.

    Returns
    -------
    dict
        The levels by name in `analytes`. An analyte that the file does not list is absent.

    Raises
    ------
    LseError
        If the file is unreadable, has an invalid or contradictory value, or lists none of `analytes`.
    """
    with prefix_errors(Path(path).name):
        grids = [grid for grid in read_grids(read_input_bytes(Path(path)), InputOptions()) if grid.text.size]
        if not grids or min(grids[0].text.shape) < 2:
            raise LseError(f"this is not a table of levels; {_EXAMPLE}", parameter="levels", value=path)
        table = _collect_levels(grids[0], list(_iter_entries(grids[0], analytes)), options.decimal)
        if ANY_ANALYTE in table or (len(table) == 1 and set(analytes) == {""}):
            return dict.fromkeys(analytes, next(iter(table.values())))
        if not (matches := match_analytes(analytes, table)):
            listed, expected = (", ".join(map(repr, list(names)[:8])) for names in (table, analytes))
            raise LseError(f"the levels are for {listed}, but the data have {expected}", parameter="levels", value=path)
        return {analyte: table[name] for analyte, name in matches.items()}


def _split_unit(heading: str) -> tuple[str, str]:
    if (match := _UNIT_SUFFIX.fullmatch(heading)) and (CONCENTRATION_UNIT.fullmatch(match[2]) or match[2] == "%"):
        return match[1], match[2]
    return heading, ""


def _iter_entries(grid: CellGrid, analytes: Collection[str]) -> Iterator[_Entry]:
    rows: list[list[str]] = grid.text.tolist()
    for index, cells in enumerate(rows[:5]):
        if "Name" in cells and not {"Mass", "Q1"}.isdisjoint(cells):
            yield from _iter_icpms_entries(rows, index)
            return
    # A title has one cell. So has the heading row of a single analyte with an empty corner.
    start = next((i for i, cells in enumerate(rows) if any(cells[1:])), 0)
    headings, body = rows[start], range(start + 1, len(rows))
    if len(headings) == 2 and headings[0] and is_number(headings[1]):
        headings, body = ["", "Concentration"], range(start, len(rows))
    unit_column = next((i for i, heading in enumerate(headings) if heading.casefold() in ("unit", "units")), None)
    analyte_column = next((i for i, heading in enumerate(headings) if _ANALYTE_HEADING.fullmatch(heading)), None)
    key_columns = [i for i, heading in enumerate(headings) if _KEY_HEADING.fullmatch(heading)]
    first_cells = [_split_unit(rows[row][0])[0] for row in body]
    names = [_split_unit(heading)[0] for heading in headings[1:]]
    if analyte_column is None and len(match_analytes(analytes, first_cells)) > len(match_analytes(analytes, names)):
        analyte_column, key_columns = 0, []
    if analyte_column is None and 0 not in key_columns:
        key_columns.insert(0, 0)
    skipped = {unit_column, analyte_column, *key_columns}
    columns = [i for i, heading in enumerate(headings) if heading and i not in skipped]
    value_columns = [
        i for i in columns if _VALUE_HEADING.fullmatch(_split_unit(headings[i])[0]) or is_unit(headings[i])
    ]
    has_one_value = len(value_columns) == 1 and bool(key_columns) and not match_analytes(analytes, names)
    if analyte_column is None and not has_one_value:  # a column that is no analyte may hold remarks
        columns = [i for i in columns if any(is_number(rows[row][i]) for row in body)]
    for row in body:
        cells = rows[row]
        for column in value_columns if has_one_value else columns:
            heading, unit = _split_unit(headings[column])
            unit = unit or (heading if has_one_value and is_unit(heading) else "")
            analyte = ANY_ANALYTE if has_one_value else heading
            if analyte_column is not None:
                analyte, row_unit = _split_unit(cells[analyte_column])
                unit = unit or row_unit
            for level in filter(None, [cells[key] for key in key_columns] or [heading]):
                yield _Entry(analyte, level, row, column, unit if unit_column is None else cells[unit_column])


def _iter_icpms_entries(rows: list[list[str]], heading_row: int) -> Iterator[_Entry]:
    """MassHunter's calibration table has a row per isotope and tune mode, and a column per level and QC."""
    headings = rows[heading_row]
    level_columns = [i for i, heading in enumerate(headings) if _ICPMS_LEVEL_HEADING.fullmatch(heading)]
    for row in range(heading_row + 1, len(rows)):
        cells = dict(zip(reversed(headings), reversed(rows[row]), strict=True))
        mass = cells.get("Mass") or " -> ".join(filter(None, (cells.get("Q1"), cells.get("Q2"))))
        mode = re.sub(r"^\d+: *", "", cells.get("Tune Mode", ""))
        analyte = f"{mass} {cells['Name']}" + f" [{mode}]" * bool(mode)
        istd = None if "ISTD" not in cells else "" if is_missing_value(cells["ISTD"]) else cells["ISTD"]
        for column in level_columns if mass[:1].isdecimal() else ():
            for level in filter(None, re.split(r" *[()] *", headings[column])):  # "CCV (QC4)" has two labels
                yield _Entry(analyte, level, row, column, cells.get("Units", ""), istd)


def _collect_levels(grid: CellGrid, entries: list[_Entry], decimal: str | None) -> dict[str, Levels]:
    if not entries:
        raise LseError(f"there are no concentrations; {_EXAMPLE}", parameter="levels")
    rows, columns = np.array([(entry.row, entry.column) for entry in entries], np.intp).T
    texts = grid.text[rows, columns].tolist()
    values, is_invalid = CellNumberParser(grid, rows, decimal).parse_cells(texts, rows, columns)
    table: dict[str, Levels] = {}
    for entry, text, value, is_text in zip(entries, texts, values.tolist(), is_invalid.tolist(), strict=True):
        levels = table.setdefault(entry.analyte, Levels(unit=entry.unit, istd=entry.istd))
        previous = levels.values.setdefault(normalize_level(entry.level), value)
        cause = ""
        if is_text or value < 0:
            cause = "is not a concentration"
        elif not np.array_equal(previous, value, equal_nan=True):
            cause = f"contradicts the earlier {previous:g} for {entry.level!r}"
        elif normalize_unit(entry.unit) != normalize_unit(levels.unit):
            cause = f"is in {entry.unit!r}, and the other levels in {levels.unit!r}; give them all in one unit"
        if cause:
            location = grid.format_location(int(grid.row_numbers[entry.row]), int(grid.column_numbers[entry.column]))
            raise LseError(f"{text!r} {cause}", parameter="levels", value=text, location=location)
    return table
