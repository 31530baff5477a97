"""Read a method workbook into the same nested keys as a TOML file.

One sheet has the headings Setting and Value. Another has the heading Analyte, and a column for each key.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from lsecal.common.errors import LseError, prefix_errors
from lsecal.common.patterns import compile_lazily
from lsecal.core.method.config import OPTIONS
from lsecal.core.method.input_options import InputOptions
from lsecal.core.method.options import Option, check_keys, list_options
from lsecal.core.method.qc_rules import QcRule
from lsecal.core.method.rules import Rules
from lsecal.core.method.study_options import STUDY_TABLES
from lsecal.readers.formats.cell_grid import CellGrid
from lsecal.readers.formats.detection import read_grids
from lsecal.readers.parsing.numbers import parse_unambiguous_number

SETTINGS_HEADINGS, ANALYTE_HEADING = ("Setting", "Value", "Description"), "Analyte"
_COMMENT_HEADINGS = ("description", "note", "notes", "comment", "comments")
_FRACTION_KEYS = ("confidence", "alpha", "min_r2")  # 95 % is 0.95 for these, and 95 for the others
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_UNREADABLE_CELL = compile_lazily(r"#[A-Z/0]+[!?]?|\(a formula with no stored value\)")


def read_method_workbook(content: bytes) -> dict[str, Any]:
    """Return the options in a workbook. Raise `LseError`, with the cell, for an unknown or repeated key."""
    options: dict[str, Any] = {}
    has_table = False
    for grid in read_grids(content, InputOptions()):
        cells = _find_table_cells(grid)
        has_table |= cells is not None
        for path, key, row, column in cells or ():
            with prefix_errors(grid.format_location(int(grid.row_numbers[row]), int(grid.column_numbers[column]))):
                table = _get_table(options, path)
                if key is not None:
                    _store_cell(table, key, grid.text[row, column], bool(grid.is_stored_number[row, column]))
    if not has_table:
        remedy = "`lsecal template method -o method.xlsx` writes an example"
        raise LseError(f"no sheet has the headings Setting and Value, or Analyte; {remedy}")
    return options


type _CellEntry = tuple[list[str], str | None, int, int]  # the path of a table, a key in it, and the cell's indices


def _find_table_cells(grid: CellGrid) -> list[_CellEntry] | None:
    """Return the entries below the first row of headings, or None for a sheet of notes."""
    rows: list[list[str]] = grid.text.tolist()
    for index, cells in enumerate(rows):
        headings = [text.casefold().removesuffix("s") for text in cells]
        body = enumerate(islice(rows, index + 1, None), index + 1)
        if "value" in headings and (key_heading := {"setting", "key"}.intersection(headings)):
            key, value = headings.index(min(key_heading)), headings.index("value")
            return [([], texts[key], row, value) for row, texts in body if texts[value]]
        if "analyte" in headings and (len(headings) == 1 or sum(map(bool, headings)) > 1):
            return list(_iter_analyte_cells(cells, headings.index("analyte"), body))
    if rows and grid.title.casefold() in ("settings", "analytes"):
        raise LseError(f"sheet {grid.title!r} has no row of headings with Setting and Value, or Analyte")
    return None


def _iter_analyte_cells(
    keys: list[str], name_column: int, body: Iterable[tuple[int, list[str]]]
) -> Iterator[_CellEntry]:
    columns = [i for i, key in enumerate(keys) if i != name_column and key.casefold() not in _COMMENT_HEADINGS]
    for row, cells in body:
        path, filled = ["analytes", cells[name_column]], [column for column in columns if cells[column]]
        if cells[name_column] or filled:
            yield path, None, row, name_column
        yield from ((path, keys[column], row, column) for column in filled)


def _get_table(options: dict[str, Any], path: list[str]) -> dict[str, Any]:
    for name in path:
        if not name:
            raise LseError("the name is empty")
        if name == "rules" and isinstance(options.get(name), str):  # a named set, followed by changes to it
            options[name] = {"based_on": options[name]}
        options = options.setdefault(name, {})
        if not isinstance(options, dict):
            raise LseError(f"{name} is given twice")
    return options


def _store_cell(table: dict[str, Any], dotted_key: str, text: str, is_number: bool) -> None:
    head, _, tail = dotted_key.partition(".")
    path, key = [_normalize_key(head)], _normalize_key(tail)
    if not tail:
        path, key, known = [], path[0], OPTIONS
        if key == "rules" and isinstance(table.get(key), dict):
            path, key, known = ["rules"], "based_on", {}
    elif path[0] in STUDY_TABLES:
        known = list_options(STUDY_TABLES[path[0]])
    elif path != ["rules"]:  # such as types.oas
        key, known = tail, {}
    elif key.startswith("qc."):
        qc_type, _, key = key.removeprefix("qc.").rpartition(".")
        path, known = ["rules", "qc", qc_type], list_options(QcRule)
    else:
        known = {} if key == "based_on" else list_options(Rules)
    if known:
        check_keys([key], known, {name: f"write rules.{name}" for name in list_options(Rules) if not tail})
    if key in (table := _get_table(table, path)):
        raise LseError(f"{dotted_key} is given twice", parameter=key)
    if _UNREADABLE_CELL.fullmatch(text):
        raise LseError(f"{dotted_key} has no value; got {text}", parameter=key, value=text)
    table[key] = _convert_cell(known[key], text, is_number) if known else text


def _normalize_key(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def _convert_cell(option: Option, text: str, is_number: bool) -> object:
    """Text that is not of the option's type is returned as it is, for the option's validator to reject."""
    if option.validator.is_repeatable:
        return [item.strip() for item in text.split(";") if item.strip()]
    if option.validator.value_type is bool:
        return _BOOLEANS.get(text.casefold(), text)
    if option.validator.value_type is str:
        return text
    digits = text.removesuffix("%").strip()
    if (number := float(digits) if is_number else parse_unambiguous_number(digits)) is None:
        return text
    if digits != text and option.name in _FRACTION_KEYS:
        number /= 100
    return int(number) if number.is_integer() else number
