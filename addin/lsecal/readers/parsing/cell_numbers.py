"""Parse cells that one program wrote, and which therefore share one decimal mark."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import isfinite, isnan, nan

import numpy as np

from lsecal.common.arrays import BoolArray, FloatArray, IndexArray
from lsecal.common.errors import LseError
from lsecal.readers.formats.cell_grid import CellGrid
from lsecal.readers.measurements import factorize
from lsecal.readers.parsing.numbers import (
    build_decimal_remedy,
    find_isolated_thousands,
    is_missing_value,
    is_off_scale,
    parse_column_candidates,
    parse_number_candidates,
)

_SAMPLE_ROW_COUNT = 20
_SAMPLE_COLUMN_COUNT = 60


class CellNumberParser:
    """Parses cells of `grid`. Unless `decimal` is given, the cells in `rows` determine the decimal mark."""

    def __init__(self, grid: CellGrid, rows: IndexArray, decimal: str | None) -> None:
        self.grid, self.rows, self.decimal = grid, rows, decimal

    @cached_property
    def _has_decimal_comma(self) -> bool | None:
        if self.decimal:
            return self.decimal == "comma"
        rows = np.flatnonzero(np.bincount(self.rows))
        cells = np.s_[rows[:: len(rows) // _SAMPLE_ROW_COUNT + 1], :_SAMPLE_COLUMN_COUNT]
        return _detect_decimal_comma(self.grid.text[cells][~self.grid.is_stored_number[cells]].tolist())

    def parse_cells(self, texts: Sequence[str], rows: IndexArray, columns: IndexArray) -> tuple[FloatArray, BoolArray]:
        """Return the values of the cells at these indices, and a mask of those that are neither number nor marker."""
        has_comma = self._has_decimal_comma
        if has_comma is False and (plain_values := _parse_plain_numbers(texts)) is not None:
            return plain_values, np.zeros(len(texts), bool)
        distinct, codes = factorize(texts)
        if has_comma is None:
            has_comma = _detect_decimal_comma(distinct)
        is_stored = self.grid.is_stored_number[rows, columns] & (columns >= 0)
        if has_comma is None:
            self._reject_ambiguous_numbers(distinct[code] for code in np.unique(codes[~is_stored]).tolist())
        if not self.decimal and ("." if has_comma else ",") in "".join(distinct):
            _reject_isolated_thousands(
                distinct, np.bincount(codes[~is_stored], minlength=len(distinct)) > 0, bool(has_comma)
            )
        values = np.array(list(map(_parse_with_comma if has_comma else _parse_with_point, distinct)), float)
        is_invalid = np.isnan(values)
        is_invalid[is_invalid] = [not _is_marker(distinct[code]) for code in np.flatnonzero(is_invalid).tolist()]
        values, is_invalid = values[codes], is_invalid[codes] & ~is_stored
        if has_comma:
            values[is_stored] = [float(texts[index]) for index in np.flatnonzero(is_stored).tolist()]
        return values, is_invalid

    def _reject_ambiguous_numbers(self, texts: Iterable[str]) -> None:
        """A lone point is decimal, except where semicolons suggest a locale with a decimal comma."""
        for text in texts:
            if "," in text or ("." in text and self.grid.separator == ";"):
                point, comma = parse_number_candidates(text)
                if abs(point - comma) > 0:
                    raise _build_ambiguity_error(text)


def _reject_isolated_thousands(texts: list[str], mask: BoolArray, has_comma: bool) -> None:
    """A cell may have been corrected by hand."""
    if indices := find_isolated_thousands(parse_column_candidates(texts), mask, has_comma):
        raise _build_ambiguity_error(texts[indices[0]], f", and another cell has {texts[indices[1]]!r}")


def _build_ambiguity_error(text: str, evidence: str = "") -> LseError:
    point, comma = parse_number_candidates(text)
    remedy = build_decimal_remedy(bool(evidence))
    return LseError(t"{text!r} can be {point:g} or {comma:g}{evidence}; {remedy}", value=text)


def _detect_decimal_comma(texts: Sequence[str]) -> bool | None:
    """Return whether more of `texts` are numbers only with a decimal comma than only with a point; None for a tie."""
    candidates = (parse_number_candidates(text) for text in set(texts) if "." in text or "," in text)
    votes = Counter(isnan(point) for point, comma in candidates if isnan(point) != isnan(comma))
    return None if votes[True] == votes[False] else votes[True] > votes[False]


def _parse_plain_numbers(texts: Sequence[str]) -> FloatArray | None:
    """The fast path: return None unless every text is empty or a finite number with a decimal point."""
    try:
        values = np.array([float(text) if text else nan for text in texts])
    except ValueError:
        return None
    return None if np.isinf(values).any() or "_" in "".join(texts) else values


def _parse_with_point(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        return parse_number_candidates(text)[0]
    return value if isfinite(value) and "_" not in text else nan


def _parse_with_comma(text: str) -> float:
    return parse_number_candidates(text)[1]


def _is_marker(text: str) -> bool:
    return is_missing_value(text) or is_off_scale(text)
