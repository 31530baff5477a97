"""One column of a table's body, as text and as candidate numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import DTypeLike, NDArray

from lsecal.common.arrays import BoolArray, FloatArray, IndexArray
from lsecal.common.patterns import compile_lazily
from lsecal.readers.formats.cell_grid import TextArray
from lsecal.readers.measurements import factorize
from lsecal.readers.parsing.column_classification import Heading, Role
from lsecal.readers.parsing.dilutions import split_dilution
from lsecal.readers.parsing.keywords import Content, classify_content
from lsecal.readers.parsing.numbers import (
    is_missing_value,
    is_off_scale,
    parse_column_candidates,
    parse_number_candidates,
)
from lsecal.readers.parsing.units import split_quantity

_PREVIEW_SIZE = 100
_BATCH_ROW_COUNT = 2000  # bounds the memory of Python strings
_DATE = compile_lazily(r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/. ])(?:\d\d?|[^\W\d]{3})\2(?:\d\d){1,2})(?:$|[ T,])")


@dataclass(frozen=True, eq=False)
class Column:
    heading: Heading
    label: str  # the heading's text, or the column's position if it has no heading
    number: int  # in the file, counted from 1; 0 for a column that is derived from titles
    text: TextArray
    is_stored_number: BoolArray

    @classmethod
    def from_texts(cls, heading: Heading, label: str, number: int, texts: list[str]) -> Column:
        """Return a column that is derived from other cells."""
        return cls(heading, label, number, np.array(texts, StringDType()), np.zeros(len(texts), bool))

    @cached_property
    def is_filled(self) -> BoolArray:
        return np.asarray(self.text != "")

    @cached_property
    def preview(self) -> list[str]:
        """The first cells that have a value."""
        values = (text for text in self.text[self.is_filled] if classify_content(text) is not Content.MISSING)
        return list(islice(values, _PREVIEW_SIZE))

    @cached_property
    def _number_count(self) -> int:
        return sum(classify_content(text) is Content.NUMBER for text in self.preview)

    @property
    def is_numeric(self) -> bool:
        expects_numbers = self.heading.is_axis or self.heading.role is Role.ISTD
        return self._number_count > 0 and (2 * self._number_count >= len(self.preview) or expects_numbers)

    @property
    def is_date(self) -> bool:
        return bool(self.preview) and all(map(_DATE.match, self.preview))

    @cached_property
    def is_counter(self) -> bool:
        """Whether the values are 0, 1, 2, … or 1, 2, 3, …, with any repeats and restarts."""
        numbers = [int(text) for text in self.preview if text.isdecimal() and len(text) < 8]
        is_integer = len(numbers) == self._number_count > 1
        return is_integer and numbers[0] <= 1 and all(b in (a, a + 1, numbers[0]) for a, b in pairwise(numbers))

    @property
    def unit(self) -> str:
        """The unit in the heading, or else the one after the first number."""
        return self.heading.unit or next(iter(self.parsed.units_by_row.values()), "")

    @cached_property
    def parsed(self) -> ParsedColumn:
        return ParsedColumn(self)

    @cached_property
    def estimates(self) -> FloatArray:
        """The values under the column's more frequent decimal mark, unvalidated: for heuristics, never for results."""
        counts = np.isfinite(self.parsed.candidates).sum(axis=0)
        return self.parsed.candidates[:, counts.argmax()]

    @cached_property
    def _factorization(self) -> tuple[list[str], IndexArray]:
        return factorize(self.text)

    @property
    def distinct_texts(self) -> list[str]:
        return self._factorization[0]

    @property
    def codes(self) -> IndexArray:
        """Each row's index in `distinct_texts`."""
        return self._factorization[1]

    def fill_down(self, rows: IndexArray) -> IndexArray:
        """Return the codes of `rows`, where an empty cell repeats the value above it."""
        last_filled = np.maximum.accumulate(np.where(self.is_filled[rows], np.arange(len(rows)), 0))
        return self.codes[rows[last_filled]]

    def map_texts(self, function: Callable[[str], object], dtype: DTypeLike = object) -> NDArray[Any]:
        """Return `function` of each cell, calling it once per distinct text."""
        values = np.array(list(map(function, self.distinct_texts)), dtype)
        return np.asarray(values[self.codes])


class ParsedColumn:
    """Each cell's value with a decimal point and with a decimal comma, or NaN."""

    def __init__(self, column: Column) -> None:
        self._role = column.heading.role
        self.candidates = np.full((len(column.text), 2), np.nan)
        self.units_by_row: dict[int, str] = {}
        is_stored, is_text = column.is_stored_number, column.is_filled & ~column.is_stored_number
        text_rows = np.flatnonzero(is_text)
        for start in range(0, len(text_rows), _BATCH_ROW_COUNT):
            rows = text_rows[start : start + _BATCH_ROW_COUNT]
            self.candidates[rows] = parse_column_candidates(column.text[rows].tolist())
        if is_stored.any():
            self.candidates[is_stored] = np.strings.rstrip(column.text[is_stored], "%").astype(float)[:, None]
            percentages = np.flatnonzero(is_stored & np.strings.endswith(column.text, "%"))
            self.units_by_row = dict.fromkeys(percentages.tolist(), "%")
        self.is_malformed = np.isinf(self.candidates[:, 0])
        self.is_annotated = is_text & np.isnan(self.candidates).all(axis=1)  # filled, but not a plain number
        for row in np.flatnonzero(self.is_annotated).tolist():
            self._parse_annotated_number(row, column.text[row])
        self.is_number: BoolArray = np.isfinite(self.candidates).any(axis=1)

    def _parse_annotated_number(self, row: int, text: str) -> None:
        if is_missing_value(text) or (is_off_scale(text) and self._role not in (Role.X, Role.DILUTION)):
            return
        dilution = split_dilution(text) if self._role is Role.DILUTION else None
        number, unit = (dilution.number, "") if dilution else split_quantity(text)
        self.candidates[row] = np.add(parse_number_candidates(number), dilution.offset if dilution else 0)
        self.is_malformed[row] = np.isnan(self.candidates[row]).all()
        if unit and not self.is_malformed[row]:
            self.units_by_row[row] = unit

    def find_decisive_cells(self, mask: BoolArray) -> list[BoolArray]:
        """Return, for each decimal mark, the cells in `mask` that are valid only under it."""
        has_point, has_comma = ~np.isnan(self.candidates).T
        return [mask & has_point & ~has_comma, mask & has_comma & ~has_point]
