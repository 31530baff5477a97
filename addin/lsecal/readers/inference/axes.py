"""Select the x, y and internal standard columns, and group the y columns into curves."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lsecal.common.arrays import FloatArray
from lsecal.common.errors import LseError, OptionName
from lsecal.common.patterns import compile_lazily
from lsecal.core.method.input_options import InputOptions
from lsecal.core.regression.weighting import WEIGHTINGS
from lsecal.readers.formats.cell_grid import format_column_letters, quote_cells
from lsecal.readers.inference.column import Column
from lsecal.readers.inference.layouts.replicate_columns import (
    group_replicates,
    reject_unequal_replicates,
    reject_unheaded_replicates,
)
from lsecal.readers.inference.number_columns import reject_malformed
from lsecal.readers.inference.table import Table
from lsecal.readers.parsing.attributes import Attribute
from lsecal.readers.parsing.column_classification import (
    QUANTITY_RANK,
    Heading,
    Role,
    XRank,
    YRank,
    classify_heading,
    is_counter_heading,
    is_signal_ratio,
)
from lsecal.readers.parsing.keywords import normalize_words
from lsecal.readers.parsing.sample_types import RowType, classify_row_type
from lsecal.readers.parsing.units import find_quantity

NO_COLUMN = "none"  # as the value of a column option, disables detection
_MAX_LISTED_COLUMNS = 40
_WAVELENGTH = compile_lazily(r"(?<!\d)\d{3}(?!\d)")


@dataclass(frozen=True)
class Axes:
    """The columns of one curve. Several y columns are replicates."""

    name: str
    x: list[Column]
    y: list[Column]
    istds: list[Column]  # none, one, or one per replicate


def match_columns(columns: list[Column], name: str) -> list[Column]:
    """Return the columns that `name` denotes by heading, letter, number or wavelength."""
    label = " ".join(name.split())
    predicates = (
        lambda column: column.label == label,
        lambda column: label.casefold() in (column.label.casefold(), column.heading.bare_text.casefold() or None),
        lambda column: normalize_words(label) == (normalize_words(column.heading.bare_text) or None),
        lambda column: column.number and label.upper() in (format_column_letters(column.number), str(column.number)),
        lambda column: label.removesuffix("nm").strip() in _WAVELENGTH.findall(column.label),
    )
    return next(filter(None, (list(filter(is_match, columns)) for is_match in predicates)), [])


def find_columns(table: Table, name: str, option: str) -> list[Column]:
    """Return the columns that `name`, a value of `option`, denotes. Raise `LseError` for none, or for too many."""
    matches = match_columns(table.columns, name)
    if not matches:
        hint = _list_columns(table) + f", and the named weightings are {', '.join(WEIGHTINGS)}" * (option == "weights")
        raise LseError(t"there is no column {name!r} for {OptionName(option)}; {hint}", value=name)
    if len(matches) > 1 and option not in ("y", "ignore_column"):
        raise LseError(t"several columns are named {name!r}; set {OptionName(option)} to the letter of one", value=name)
    return matches


def select_axes(table: Table, options: InputOptions, reserved: list[Column], ignored: list[Column]) -> list[Axes]:
    """Return the columns of each curve. The `reserved` columns have another use, or are `ignored`."""
    given_xs = [column for name in options.x for column in find_columns(table, name, "x")]
    given_ys = list(dict.fromkeys(column for name in options.y for column in find_columns(table, name, "y")))
    given_istds = find_columns(table, options.istd, "istd") if options.istd not in (None, NO_COLUMN) else []
    if shared := set(given_xs) & set(given_ys):
        raise LseError(t"{shared.pop().label!r} cannot be both {OptionName('x')} and {OptionName('y')}")
    assigned = {*given_xs, *given_ys, *given_istds, *reserved}
    # In a table with a header, a column without a heading contains notes.
    free = [c for c in table.columns if c.is_numeric and c not in assigned and (c.heading.text or not table.has_header)]
    istds = _filter_role(free, Role.ISTD) if options.istd is None else []

    xs = given_xs or _select_xs(free) or _derive_x_from_names(table, ignored)
    ys = given_ys or _select_ys(table, _filter_ratios(_filter_role(free, Role.Y), xs), given_istds or istds)
    if not xs or not ys:
        xs, ys = _select_by_elimination(table, free, xs, ys)

    if not given_ys and table.has_header:
        reject_unheaded_replicates(table, ys, xs)
        reject_unequal_replicates(ys, xs[0])
    groups = group_replicates(ys, table.has_header, xs[0] if not (given_istds or istds) else None)
    has_area = any(column.heading.measure == "area" for column in free)
    return [
        Axes(
            name,
            given_xs or _match_xs(table, xs, replicates[0]),
            replicates,
            given_istds or _match_istds(istds, replicates, has_area),
        )
        for name, replicates in groups
    ]


def quote_labels(columns: list[Column]) -> str:
    """Return the labels of `columns` as one quotation."""
    return quote_cells(*(column.label for column in columns))


def _list_columns(table: Table) -> str:
    labels = [quote_cells(column.label) for column in table.columns if column.number]
    return "the columns are " + ", ".join(labels[:_MAX_LISTED_COLUMNS]) + ", …" * (len(labels) > _MAX_LISTED_COLUMNS)


def _build_ambiguity_error(table: Table, question: str = "which columns are x and y") -> LseError:
    remedy = t"Name them with {OptionName('x')} and {OptionName('y')}"
    return LseError(t"the headings do not determine {question}; {_list_columns(table)}. {remedy}")


def _filter_role(columns: list[Column], role: Role) -> list[Column]:
    return [column for column in columns if column.heading.role is role]


def _filter_best_rank(columns: list[Column]) -> list[Column]:
    rank = min((column.heading.rank for column in columns), default=0)
    return [column for column in columns if column.heading.rank == rank]


def _filter_unknown(columns: list[Column]) -> list[Column]:
    """N, I and NO are analytes, not row numbers, unless their values are integers."""
    return [
        column
        for column in columns
        if column.heading.role is Role.UNKNOWN
        or (column.heading.text in ("N", "I", "NO") and not all(map(str.isdecimal, column.preview)))
    ]


def _select_xs(free: list[Column]) -> list[Column]:
    """A level of 1, 2, 3 numbers the standards; it is not their concentration."""
    xs = _filter_role(free, Role.X)
    return _filter_best_rank(
        [column for column in xs if not (column.heading.rank == XRank.LEVEL and column.is_counter)]
    )


def _pair_values(first: Column, second: Column) -> tuple[FloatArray, FloatArray]:
    has_both = np.isfinite(first.estimates) & np.isfinite(second.estimates)
    return first.estimates[has_both], second.estimates[has_both]


def _is_response(column: Column, x: Column) -> bool:
    """A column is no response if it is empty or constant for the standards, or repeats x."""
    values, levels = _pair_values(column, x)
    is_copy = len(values) > 2 and 2 * int(np.sum(values == levels)) > len(values)
    return len(values) > 0 and not is_copy and bool(len(values) < 3 or values.min() < values.max())


def _filter_ratios(candidates: list[Column], xs: list[Column]) -> list[Column]:
    """Beside a signal, drop a ratio that is of something else, as its heading or its independence of x shows."""
    signals = [column for column in candidates if column.heading.rank in (YRank.SIGNAL, YRank.HEIGHT)]
    subjects = {"", *(column.heading.subject for column in signals)}

    def is_other_ratio(column: Column) -> bool:
        if column.heading.rank != YRank.RATIO:
            return False
        is_independent = len(xs) == 1 and _compute_correlation(column, xs[0]) < 0.8 < _compute_correlation(
            signals[0], xs[0]
        )
        return is_independent or not (column.heading.subject in subjects or is_signal_ratio(column.heading))

    return [column for column in candidates if not (signals and is_other_ratio(column))]


def _compute_correlation(column: Column, x: Column) -> float:
    """Return the absolute correlation with x: 0 for a constant column, and NaN for fewer than four points."""
    values, levels = _pair_values(column, x)
    with np.errstate(all="ignore"):
        return abs(float(np.nan_to_num(np.corrcoef(values, levels)[0, 1]))) if len(values) > 3 else np.nan


def _select_ys(table: Table, candidates: list[Column], istds: list[Column]) -> list[Column]:
    istd_measures = {column.heading.measure for column in istds} - {""}
    ys = _filter_best_rank([column for column in candidates if column.heading.measure in istd_measures] or candidates)
    subjects = {column.heading.subject for column in ys}
    if len({column.heading.measure for column in ys}) > 1 or ("" in subjects and len(subjects) > 1):
        raise _build_ambiguity_error(table, f"which of {quote_labels(ys)} is the response")
    between = [column for column in table.columns if ys and ys[0].number < column.number < ys[-1].number]
    if len(subjects) == 1 and _filter_role(between, Role.NAME):
        raise LseError("there are two tables side by side; put their rows under one row of headings")
    return ys


def _derive_x_from_names(table: Table, ignored: list[Column]) -> list[Column]:
    """Extract x from names such as "standard 0.5 ppm", but not from a sample's, such as "river + 2 ppm"."""
    for column in table.columns:
        if column in ignored or (column.is_numeric and column.heading.role not in (Role.NAME, Role.ANALYTE)):
            continue
        types = {text: classify_row_type(text) for text in column.distinct_texts if find_quantity(text)}
        if len(types) < 2:
            continue
        has_named_standards = list(types.values()).count(RowType.STANDARD) > 1
        accepted = (
            {RowType.STANDARD, RowType.BLANK, RowType.QC} if has_named_standards else {*RowType} - {RowType.SAMPLE}
        )
        quantities = defaultdict(str, {text: find_quantity(text) for text in types if types[text] in accepted})
        heading = Heading("Concentration", Role.X, XRank.CONCENTRATION, bare_text="Concentration")
        texts = column.map_texts(quantities.__getitem__).tolist()
        return [Column.from_texts(heading, f"the concentrations in {column.label}", column.number, texts)]
    return []


def _select_by_elimination(
    table: Table, free: list[Column], xs: list[Column], ys: list[Column]
) -> tuple[list[Column], list[Column]]:
    free = [column for column in free if not (is_counter_heading(column.heading.text) and column.is_counter)]
    free = [column for column in free if column.heading.attribute is not Attribute.INJECTION_VOLUME]
    candidates, missing_count = _filter_unknown(free), (not xs) + (not ys)
    unit_only = [c for c in _filter_role(free, Role.X) if xs and c not in xs and c.heading.rank == XRank.UNIT_ONLY]
    if xs and xs[0].heading.role is Role.X and len(candidates) > 1 and table.has_header:
        candidates += unit_only
        responses = [column for column in candidates if not column.is_counter and _is_response(column, xs[0])]
        return xs, responses or candidates  # one analyte per column
    if len(candidates) < missing_count:
        # Beside a peak area, a time is the retention time. Left of a concentration, it is more likely x than y.
        is_peak = any(column.heading.measure in ("area", "height") for column in ys)
        fallbacks = [c for c in _filter_role(free, Role.INCIDENTAL) if not is_peak or c.heading.rank == QUANTITY_RANK]
        fallbacks = [c for c in fallbacks if not (xs and xs[0].heading.is_concentration and c.number < xs[0].number)]
        candidates = [column for column in free if column in (*candidates, *fallbacks, *unit_only)]
    if len(candidates) != missing_count:
        for column in table.columns:
            if column.heading.is_axis and column.preview and not column.is_numeric:
                reject_malformed(table, column.text == column.preview[0], column)
        raise _build_ambiguity_error(table)
    if not table.has_header and table.left_out and _is_y_named_first(table.left_out[-1].reason):
        raise _build_ambiguity_error(table)
    return xs or candidates[:1], ys or candidates[-1:]


def _is_y_named_first(title: str) -> bool:
    """`title` may be a header that could not be aligned with its columns."""
    roles = [heading.role for heading in map(classify_heading, title.split()) if heading.is_axis]
    return Role.X in roles and roles[0] is Role.Y


def _match_xs(table: Table, xs: list[Column], y: Column) -> list[Column]:
    if len(xs) == 1 or (xs[0].heading.rank == XRank.PLAIN and len({column.label for column in xs}) == len(xs)):
        return xs
    matches = [column for column in xs if column.heading.subject == y.heading.subject]
    if len(matches) != 1:
        raise _build_ambiguity_error(table, f"which of {quote_labels(xs)} is x")
    return matches


def _match_istds(istds: list[Column], replicates: list[Column], has_area: bool) -> list[Column]:
    y, heading = replicates[0], replicates[0].heading
    is_ratio = heading.role is Role.Y and heading.rank == YRank.RATIO
    if is_ratio or (heading.rank == YRank.SIGNAL and heading.measure == "signal" and has_area):
        return []
    matches = [column for column in istds if column.heading.measure == heading.measure] or istds
    matches = [column for column in matches if column.heading.subject == heading.subject] or matches
    is_paired = len(matches) == len(replicates) and len({column.heading.subject for column in matches}) == 1
    if len(matches) > 1 and not is_paired:
        cause = f"any of {quote_labels(matches)} could be the internal standard of {y.label!r}"
        raise LseError(t"{cause}; name one with {OptionName('istd')}")
    return matches
