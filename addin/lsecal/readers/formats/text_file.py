"""Read delimited and space-aligned text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import chardet

from lsecal.common import size_limits
from lsecal.common.errors import LseError, OptionName
from lsecal.common.patterns import compile_lazily
from lsecal.readers.formats.cell_grid import CellGrid, build_grid
from lsecal.readers.formats.fixed_width import build_splitter
from lsecal.readers.parsing.numbers import is_number

SAVE_AS_HINT = "save it as .xlsx or CSV (in Excel: File, Save As)"

# Without this restriction, chardet detects a short cp1252 file with one µ as Korean or DOS text.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp932 gb18030".split()  # noqa: SIM905
_SEPARATORS = "\t;|, "  # the first wins a tie
_SEP_LINE = compile_lazily(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_MARKUP = compile_lazily(r'\s*(?:<[?!a-z]+[ >]|\{\s*["\\]|\[\s*[{\[]|[{\[]\s*$)', re.IGNORECASE)
_UNSPLIT_NUMBERS = compile_lazily(r"[,;\t|]\s*[-\d]|^[-\d.]+(?: +[-\d.]+)+$")
_DELIMITER = compile_lazily(r"[\t;|]|, +[-\d.]*\d(?:,|\s*$)")
_TABS = compile_lazily("\t+")
_HEAD_LINE_COUNT = 2 * size_limits.ROWS_ABOVE_TABLE


def decode_text(content: bytes, encoding: str | None = None) -> io.TextIOWrapper:
    """Return `content` as a text stream. Raise `LseError` if it is invalid in the given or detected encoding."""
    encoding = encoding or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise LseError(f"the file is neither text nor an Excel workbook; {SAVE_AS_HINT}")
    try:
        content.decode(encoding)
    except UnicodeError as error:
        remedy = t"set {OptionName('encoding')}, or {SAVE_AS_HINT}"
        raise LseError(t"the file is not valid {encoding} text ({error}); {remedy}", value=encoding) from None
    return io.TextIOWrapper(io.BytesIO(content), encoding, newline="")


def read_text(content: bytes, encoding: str | None = None) -> CellGrid:
    """Return the cells of a text file, with the separator that it declares or that is detected."""
    grid = _split_lines(_iter_lines(decode_text(content, encoding)))
    return replace(grid, is_unterminated=not content.rstrip(b"\x00\x1a").endswith((b"\n", b"\r")))


def _split_lines(lines: Iterator[str]) -> CellGrid:
    head = list(islice(lines, _HEAD_LINE_COUNT))
    head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
    if head and _MARKUP.match(head[0]):
        raise LseError(f"the file is HTML, XML or JSON, not a table; {SAVE_AS_HINT}")
    if head and (declared := _SEP_LINE.fullmatch(head[0])):
        separator, head[0] = declared[1], ""
    else:
        separator = _detect_separator([line for line in head[:: len(head) // 100 + 1] if line.strip()])
    if separator == " ":
        return build_grid(map(build_splitter(head), chain(head, lines)), separator=separator)
    if separator == "\t" and len(head) < _HEAD_LINE_COUNT and _is_tab_aligned(head):
        head = [_TABS.sub("\t", line) for line in head]
    return build_grid(_iter_delimited_rows(chain(head, lines), separator), separator=separator)


def _iter_lines(text: io.TextIOWrapper) -> Iterator[str]:
    read_size = size_limits.LINE_LENGTH.maximum + 1
    while 0 < len(line := text.readline(read_size)) < read_size:
        yield line
    size_limits.LINE_LENGTH.check_count(len(line))


def _detect_separator(lines: list[str]) -> str:
    """A space is a candidate only without other delimiters, since a name such as "std 1" has a number."""
    has_delimiter = 2 * sum(bool(_DELIMITER.search(line)) for line in lines) > len(lines)
    # Short title lines may outnumber the rows of a wide table.
    has_delimiter |= 2 * sum(len(line) for line in lines if line.count("\t") > 2) > sum(map(len, lines))
    return max(
        _SEPARATORS.strip(" ") if has_delimiter else _SEPARATORS,
        key=lambda candidate: _score_separator(lines, candidate),
    )


def _score_separator(lines: list[str], separator: str) -> tuple[int, bool]:
    """Count the numeric cells that `separator` yields. Counting separators would include decimal commas."""
    rows = [line.split(None if separator == " " else separator)[:100] for line in lines]
    rows = [cells for cells in rows if len(cells) > 1]
    cells = [cell.strip().strip('"') for row in rows for cell in row]
    return sum(1 if is_number(cell) else -bool(_UNSPLIT_NUMBERS.search(cell)) for cell in cells), bool(rows)


def _is_tab_aligned(lines: list[str]) -> bool:
    """Return whether runs of tabs are padding: rows have equal value counts but different tab counts."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines if "\t" in line.strip()]
    is_full = len({sum(map(bool, cells)) for cells in rows}) == 1 and all(cells[0] for cells in rows)
    return is_full and len(rows) > 2 and len(set(map(len, rows))) > 1


def _encloses_rows(row: list[str], separator: str) -> bool:
    """Two stray quotation marks, such as ditto marks, make one cell of the rows between them."""
    lines = (line.split(separator) for cell in row if "\n" in cell or "\r" in cell for line in cell.splitlines())
    return len(row) > 2 and any(len(cells) >= len(row) and any(map(is_number, cells)) for cells in lines)


def _iter_delimited_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    last_complete_line = 0
    try:
        for row in reader:
            if reader.line_num > last_complete_line + 1 and _encloses_rows(row, separator):
                message = f"a quotation mark encloses the rows up to line {reader.line_num} in one cell; remove it"
                raise LseError(message, location=f"row {last_complete_line + 1}")
            last_complete_line = reader.line_num
            yield row
    except csv.Error:
        location = f"row {last_complete_line + 1}"
        raise LseError("a quotation mark is not closed, or a cell is too long", location=location) from None
