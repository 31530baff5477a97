"""Infer the types of untyped rows from their names."""

import re
from collections import Counter
from difflib import get_close_matches

import numpy as np

from lsecal.common.arrays import BoolArray, FloatArray, IndexArray
from lsecal.common.errors import OptionName
from lsecal.common.patterns import compile_lazily
from lsecal.core.method.input_options import InputOptions
from lsecal.core.method.sample_types import SampleType
from lsecal.readers.inference.axes import NO_COLUMN
from lsecal.readers.inference.roles import ColumnRoles
from lsecal.readers.inference.table import Table
from lsecal.readers.measurements import ObjectArray
from lsecal.readers.parsing.column_classification import is_added_amount
from lsecal.readers.parsing.keywords import compile_keywords, normalize_words
from lsecal.readers.parsing.sample_types import (
    ROW_TYPES,
    RowType,
    classify_sample_type,
    find_custom_type,
    find_parent,
    is_laboratory_check_name,
    is_qc_name,
)
from lsecal.readers.parsing.units import remove_quantities

_WELL = compile_lazily(r"[A-P]\d\d?")
_NUMBER = compile_lazily(r"\d+")
_LEVEL_NAME = compile_keywords(r"[lu]?lo[qd]|top|stock|neat|undil\w*|level|lvl")
_SOLVENT = compile_lazily(
    r"(?:(?:di|dd?|mq|milli ?q|up|pure|ultra ?pure|reagent|assay|dest\w*|dist\w*|deion\w*) ?)?"
    r"(?:water|wasser|eau|agua|h 2 o|di|mq|milli ?q|buffer|puffer|pbs|diluent|solvent|matrix|medium|reagent|eluent"
    r"|mobile phase|me ?oh|methanol|acn|hno 3|null|nil|none|background|baseline|nsb|b 0|neg\w*)(?: only)?(?: \d+)?"
)
_QUALIFIER = compile_keywords(
    r"\d+|[a-z]$|(?<= )[a-z]|[iv]{1,4}|(?:low|high)(?:er|est)?|min|max|mid|medium|rep\w*|re ?(?:run|inj\w*)|new|old|bis"
)
# Fast filters, since a file can have a million names: substrings of the unambiguous checks, and of any check.
_CHECK_SUBSTRINGS = ("cv", "cb", "lcs", "lfb", "lrb", "blank", "blk", "blind", "carry", "control", "cal", "verschl")
_POSSIBLE_CHECK = compile_lazily("|".join((*_CHECK_SUBSTRINGS, "mb", "ms", "lfm", "spi?k", "dup")))


def classify_names_with_x(
    table: Table, roles: ColumnRoles, names: ObjectArray, rows: IndexArray, options: InputOptions
) -> dict[int, SampleType]:
    """Return the type of each of `rows` that has a concentration but is not a standard.

    Raises
    ------
    LseError
        If a name is unlike the standards' names and denotes no type.
    """
    x, counts = roles.xs[0], Counter(names[rows])
    named = {name: classify_sample_type(name, options.types) for name in counts if name}
    types = {
        name: sample_type
        for name, sample_type in named.items()
        if sample_type and (find_custom_type(name, options.types) or is_qc_name(name))
    }
    if not is_added_amount(x.label) and options.type_column != NO_COLUMN:
        values = x.estimates
        has_analyte = (values[rows] != 0) | _exceeds_lowest_standard(roles, rows)
        is_nonzero = set(names[rows[has_analyte]])
        controls = {name: each for name, each in named.items() if each and ROW_TYPES[each] is RowType.QC}
        other_levels = {value for name, value in zip(names[rows], values[rows], strict=True) if name not in controls}
        if len(other_levels) > 2:  # otherwise the standards themselves are named "Control" or "Spike"
            types = {name: controls[name] for name in controls.keys() & is_nonzero} | types
        unlike = _find_unlike_names({name: named[name] for name in named if name not in types}, counts)
        responding_stems = {extract_stem(name) for name in unlike & set(names[rows[has_analyte & (values[rows] == 0)]])}
        is_nonzero |= {name for name in unlike if extract_stem(name) in responding_stems}
        is_nonzero |= _find_zero_samples({name: named[name] for name in unlike - is_nonzero}, names[rows], values[rows])
        for name in (name for name in named if name in unlike):
            sample_type = None if named[name] is SampleType.STANDARD else named[name]
            if sample_type and name in is_nonzero:
                types[name] = sample_type
            elif name in is_nonzero and x.heading.is_concentration and not _LEVEL_NAME.search(normalize_words(name)):
                cause = t"""{name!r} has a concentration, but its name is unlike the standards' names; add a column \
of types, or set {OptionName("type_column", NO_COLUMN)} to fit it as a standard"""
                raise table.build_error(rows[names[rows] == name][0], roles.names[0], cause)
    return {row: types[name] for row, name in zip(rows.tolist(), names[rows], strict=True) if name in types}


def _find_zero_samples(types: dict[str, SampleType | None], names: ObjectArray, x: FloatArray) -> set[str]:
    """Return the names in `types` that are no zero standard, although their x is 0 and their response is a blank's.

    A zero standard is named after a solvent, or is the only such row at the low end of the series.
    """
    candidates = {
        name
        for name, each in types.items()
        if each is SampleType.SAMPLE or (each is None and not _SOLVENT.fullmatch(normalize_words(name)))
    }
    positive = np.flatnonzero(x > 0)
    if len(candidates) == 1 and len(positive):
        is_own, is_descending = names == min(candidates), x[positive[0]] > x[positive[-1]]
        if is_own.argmax() < positive[0] or (is_descending and not (x[~is_own] == 0).any()):
            return set()
    return candidates


def _exceeds_lowest_standard(roles: ColumnRoles, rows: IndexArray) -> BoolArray:
    """Return which of `rows` respond like a sample: some software writes 0 as a sample's concentration."""
    x: FloatArray = roles.xs[0].estimates[rows]
    y: FloatArray = roles.ys[0].estimates[rows]
    is_point = (x > 0) & np.isfinite(y)
    if len(levels := np.unique(x[is_point])) < 3 or roles.group_columns:
        return np.zeros(len(rows), bool)
    with np.errstate(all="ignore"):
        first, second, last = (np.median(y[is_point & (x == level)]) for level in levels[[0, 1, -1]])
        return np.asarray((y - first) / (last - first) > max(0.02, (second - first) / (last - first) / 2))


def _find_unlike_names(types: dict[str, SampleType | None], counts: Counter[str]) -> set[str]:
    """Return the names that do not follow the standards' pattern, or none if the standards have no pattern."""
    stems = {name: extract_stem(name) for name in types}
    standards = [name for name in types if types[name] in (SampleType.STANDARD, SampleType.ANCHOR)]
    if len(standards) > 1 or sum(counts[name] for name in standards) > 2:
        usual, count = Counter(stems[name] for name in standards).most_common(1)[0]
        others = {name for name in types.keys() - standards if types[name] or not _is_variant(stems[name], usual)}
        has_pattern = count > 2 and 2 * count > len(standards)
        variants = [name for name in standards if has_pattern and stems[name] != usual]
        numbers = {number for name in standards if stems[name] == usual for number in _NUMBER.findall(name)}
        return others | {name for name in variants if _has_other_purpose(name, usual, numbers)}
    stem_counts = Counter(stem for name, stem in stems.items() for _ in range(counts[name]))
    stem, count = next(iter(stem_counts.most_common(1)), ("", 0))
    if count < 3 or 2 * count <= stem_counts.total() or all(map(_WELL.fullmatch, types)):
        return set()
    return {name for name in types if not _is_variant(stems[name], stem) and name not in standards}


def _is_variant(stem: str, usual: str) -> bool:
    """Return whether `stem` is empty, or is `usual` apart from a typing error."""
    return stem in ("", usual) or bool(get_close_matches(stem, [usual], cutoff=0.85))


def _has_other_purpose(name: str, usual: str, used_numbers: set[str]) -> bool:
    """After "Std 1" to "Std 3", "Drift std 1" is no level of the series, but "Std 3 remade" and "Mix std 4" are."""
    words = set(extract_stem(name).split()) - set(usual.split())
    extra_words = {word for word in words if classify_sample_type(word) is not SampleType.STANDARD}
    is_repeat = re.match(rf"{re.escape(usual)} (?:\d|[a-z]\b)", normalize_words(name)) and "source" not in extra_words
    return bool(extra_words) and not is_repeat and used_numbers.issuperset(_NUMBER.findall(name))


def extract_stem(name: str) -> str:
    """Return the words of `name` without its numbers, concentration and qualifiers: "mix" for "Mix 2b (5 ppm)"."""
    return " ".join(_QUALIFIER.sub("", normalize_words(remove_quantities(name))).split())


def classify_names_without_x(
    names: ObjectArray, rows: IndexArray, other_types: set[SampleType], options: InputOptions
) -> dict[int, SampleType]:
    """Return the type of each of `rows` that has no concentration but is not a sample.

    "MB 1", "Blank" and "W-01 DUP" could be samples, so they count only in a run that has other laboratory checks.
    """
    distinct = set(names[rows])
    types = {name: each for name in distinct if options.types and (each := find_custom_type(name, options.types))}
    has_other_checks = bool(other_types & {SampleType.ICV, SampleType.CCV, SampleType.LCS, SampleType.MS})
    all_names = "\n".join(distinct).lower()
    possible = distinct if has_other_checks or any(text in all_names for text in _CHECK_SUBSTRINGS) else set()
    possible = {name for name in possible if _POSSIBLE_CHECK.search(name.lower())}
    candidates = {name: each for name in possible if name not in types and (each := classify_sample_type(name))}
    checks = {name: each for name, each in candidates.items() if is_laboratory_check_name(name)}
    has_checks = any(not name.upper().startswith("MB") for name in checks)
    if has_checks or has_other_checks:
        types |= checks
        for name, each in candidates.items():
            is_blank = each is SampleType.BLANK and extract_stem(name) in ("blank", "cal blank", "calibration blank")
            if is_blank or (ROW_TYPES[each] is RowType.QC and find_parent(name, distinct)):
                types[name] = each
    if not types:
        return {}
    return {row: types[name] for row, name in zip(rows.tolist(), names[rows], strict=True) if name in types}
