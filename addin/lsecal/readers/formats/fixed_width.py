"""Split space-aligned text into columns, although names and headings contain spaces too."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import groupby, starmap

from lsecal.common.patterns import compile_lazily
from lsecal.readers.parsing.column_classification import Role, classify_heading
from lsecal.readers.parsing.numbers import is_number

type Splitter = Callable[[str], list[str]]

_TOKEN = compile_lazily(r"\S+", re.ASCII)  # a no-break space is part of its number
_WORD = compile_lazily(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]])?', re.ASCII)  # with its unit in brackets
_WIDE_GAP = compile_lazily(r"\s{2,}|\t")
_RULER = compile_lazily(r"[-=_+\s]*")


def build_splitter(lines: list[str]) -> Splitter:
    """Return a function that splits a line by position if the columns are aligned, otherwise by word count.

    Only position identifies an empty cell. A line that fits neither stays one cell, so no value shifts columns.
    """
    heading, body = _find_longest_table([line.expandtabs().rstrip() for line in lines if not _RULER.fullmatch(line)])
    for min_gap in (2, 1):
        spans = _find_column_spans(heading, body, min_gap)
        cells = ((heading[start:end].strip(), line[start:end].strip()) for line in body for start, end in spans)
        if len(spans) > 1 and not any(starmap(_has_several_numbers, cells)):
            return partial(_split_by_position, spans)
    word_count = Counter(len(_split_words(line)) for line in body).most_common(1)[0][0] if body else 0
    return partial(_split_by_count, word_count)


def _has_several_numbers(heading: str, cell: str) -> bool:
    """Under a single heading, "1 204.5" counts as one number."""
    words = _TOKEN.findall(cell)
    is_one_column = len(heading.split()) == 1 or classify_heading(heading).role is Role.Y
    return len(words) > 1 and all(map(is_number, words)) and not (is_one_column and is_number(cell))


def _split_words(line: str) -> list[str]:
    return [word.strip('"') for word in _WORD.findall(line)]


def _find_longest_table(lines: list[str]) -> tuple[str, list[str]]:
    """Return the heading line and the longest run of lines that contain a number."""
    runs = [list(run) for _, run in groupby(lines, key=_has_number)]
    tables = [(runs[i - 1][-1] if i else "", run) for i, run in enumerate(runs) if _has_number(run[0])]
    return max(tables, key=lambda table: len(table[1]), default=("", []))


def _has_number(line: str) -> bool:
    return any(map(is_number, _TOKEN.findall(line)))


def _find_occupied_positions(lines: list[str]) -> set[int]:
    return {position for line in lines for position, character in enumerate(line) if character != " "}


def _find_column_spans(heading: str, body: list[str], min_gap: int) -> list[tuple[int, int]]:
    """Return the position ranges that are separated by at least `min_gap` spaces in every line."""
    in_body, in_heading = _find_occupied_positions(body), _find_occupied_positions([heading])
    occupied = in_body | in_heading
    mask = "".join("x" if position in occupied else " " for position in range(max(occupied, default=0) + 1))
    spans: list[tuple[int, int]] = []
    for start, end in (word.span() for word in re.finditer("x+", mask)):
        previous = range(*spans[-1]) if spans and start - spans[-1][1] == 1 else None
        # A multi-word heading may be wider than its numbers, and a digit group may lie outside its heading.
        is_digit_group = previous and in_heading and len(spans) > 1 and in_heading.isdisjoint(previous)
        if previous and (
            min_gap > 1 or is_digit_group or in_body.isdisjoint(range(start, end)) or in_body.isdisjoint(previous)
        ):
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
    return spans


def _split_by_position(spans: list[tuple[int, int]], line: str) -> list[str]:
    cells = [""] * len(spans)
    for word in _TOKEN.finditer(line.expandtabs()):
        overlapping = [i for i, (start, end) in enumerate(spans) if word.start() < end and start < word.end()]
        if len(overlapping) != 1:
            return _split_by_count(len(spans), line)
        cells[overlapping[0]] += " " + word[0]
    return [cell.strip(' "') for cell in cells]


def _split_by_count(count: int, line: str) -> list[str]:
    return next((cells for cells in (_WIDE_GAP.split(line.strip()), _split_words(line)) if len(cells) == count), [line])
