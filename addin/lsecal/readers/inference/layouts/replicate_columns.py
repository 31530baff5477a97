"""Decide which response columns are replicates of one analyte."""

import re
from collections import defaultdict
from itertools import pairwise

import numpy as np

from lsecal.common.errors import LseError, OptionName
from lsecal.common.patterns import compile_lazily
from lsecal.readers.formats.cell_grid import format_column_letters
from lsecal.readers.inference.column import Column
from lsecal.readers.inference.table import Table
from lsecal.readers.parsing.column_classification import (
    Heading,
    Role,
    YRank,
    classify_heading,
    is_replicate_heading,
)
from lsecal.readers.parsing.keywords import normalize_words

# The mean log ratio above which numbered columns are not replicates, for headings such as "AFB 1" and "Area 1".
_ANALYTE_BIAS_TOLERANCE, _SIGNAL_BIAS_TOLERANCE = 0.04, 0.3
_NUMBERED_HEADING = compile_lazily(r"(.+?)[ _.]\(?(?:rep\w* ?)?\d\)?", re.IGNORECASE)


def reject_unheaded_replicates(table: Table, ys: list[Column], xs: list[Column]) -> None:
    """In a CSV file, a heading that was merged across its replicates is only above the first."""
    for y, adjacent in pairwise(table.columns):
        is_candidate = adjacent.number == y.number + 1 and not adjacent.heading.text and adjacent not in xs and y in ys
        if is_candidate and adjacent.is_numeric and 2 * (adjacent.is_filled & y.is_filled).sum() > y.is_filled.sum():
            first, second = (OptionName("y", format_column_letters(column.number)) for column in (y, adjacent))
            raise LseError(
                t"{adjacent.label} has numbers but no heading; give it one, or name each replicate, as in "
                t"{first} {second}, or omit it with {first}"
            )


def group_replicates(ys: list[Column], has_header: bool, x: Column | None) -> list[tuple[str, list[Column]]]:
    """Group the columns whose headings differ only by a replicate number, and name each group.

    With `x`, numbered columns whose responses to the standards differ systematically are separate analytes.
    """
    stems = [match[1] for column in ys if (match := _NUMBERED_HEADING.fullmatch(column.heading.bare_text))]
    has_numbered_sets = len(stems) == len(ys) and 1 < len(set(stems)) <= len(ys) / 2  # Cu 1, Cu 2, Zn 1, Zn 2
    groups: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for index, column in enumerate(ys):
        heading = classify_heading(stems[index]) if has_numbered_sets else column.heading
        is_mean = heading.role is Role.Y and heading.rank == YRank.MEAN
        key = (_extract_analyte(heading) if heading.text else column.label, heading.measure + "mean" * is_mean)
        groups[next(reversed(groups), key) if has_header and not heading.text else key].append(column)
    if x and any(_differ_systematically(group, x) for group in groups.values() if len(group) > 1):
        return [(column.label, [column]) for column in ys]
    names = [name for name, _ in groups]
    return [(name if name and names.count(name) == 1 else group[0].label, group) for (name, _), group in groups.items()]


def _differ_systematically(group: list[Column], x: Column) -> bool:
    headings = [column.heading for column in group]
    if len({heading.text for heading in headings} - {""}) < len(group) or is_replicate_heading(headings[0].text):
        return False
    tolerance = _SIGNAL_BIAS_TOLERANCE if headings[0].role is Role.Y else _ANALYTE_BIAS_TOLERANCE
    for column in group[1:]:
        with np.errstate(all="ignore"):
            log_ratios = np.log(column.estimates / group[0].estimates)[x.estimates > 0]
        log_ratios = log_ratios[np.isfinite(log_ratios)]
        if len(log_ratios) > 2 and abs(log_ratios.mean()) > max(tolerance, 3 * log_ratios.std(ddof=1)):
            return True
    return False


def _extract_analyte(heading: Heading) -> str:
    if heading.role is not Role.Y:
        return heading.bare_text or heading.text
    subject = set(heading.subject.split())
    words = [word for word in re.split(r"[\s_]+", heading.bare_text) if subject & set(normalize_words(word).split())]
    return " ".join(words).strip("()[]")


def reject_unequal_replicates(ys: list[Column], x: Column) -> None:
    """Columns with one heading may be two peaks, or standards and samples, if most of their values disagree."""
    for first, second in pairwise(ys):
        if not first.heading.text or first.heading.text != second.heading.text:
            continue
        with np.errstate(all="ignore"):
            log_ratios = np.log(second.estimates / first.estimates)[x.estimates > 0]
        log_ratios = log_ratios[np.isfinite(log_ratios)]
        if len(log_ratios) > 1 and np.median(abs(log_ratios)) > _SIGNAL_BIAS_TOLERANCE:
            letters = [format_column_letters(column.number) for column in (first, second)]
            options = [OptionName("y", each) for each in letters]
            raise LseError(
                t"columns {letters[0]} and {letters[1]} are both headed {first.label!r}, but disagree too much for "
                t"replicates; give each its own heading, or set {options[0]} {options[1]} if they are replicates"
            )
