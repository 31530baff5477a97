"""The samples' results: a list as it is issued, and a table of samples by analytes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lsecal.core.calibration.curve import Curve
from lsecal.core.calibration.flags import FLAG_TEXTS, SEPARATOR, SampleFlag
from lsecal.core.calibration.reporting.reported_results import QUALIFIERS
from lsecal.results.outcome import NOT_FITTED
from lsecal.workbook.run.entries import (
    LANDSCAPE_WIDTH,
    NO_VALUE,
    PORTRAIT_WIDTH,
    IndexEntry,
    create_oversize_sheet,
    create_sheet,
    format_analytes,
    replace_nan,
)
from lsecal.xlsx.cells import Column, Value
from lsecal.xlsx.sheet import Sheet, compute_column_width

MAX_SAMPLE_COUNT = 10_000
MAX_ANALYTE_COUNT = 8_000  # each analyte uses two of Excel's 16,384 columns
MAX_RESULT_COUNT = 500_000
MAX_LISTED_RESULT_COUNT = 100_000

_VALUE_WIDTH, _FLAG_WIDTH, _EMPTY_FLAG_WIDTH = 13, 20, 7

type _SampleKey = tuple[tuple[str, str], str, int]  # file, sample name, and index among its preparations


class _Result(NamedTuple):
    """A row of the list, without its sample."""

    analyte: str
    reported: Value
    qualifier: str
    limit: str
    unit: str
    flag: str
    specification: str = ""


def _list_sample_keys(entry: IndexEntry) -> list[_SampleKey]:
    if not isinstance(entry.curve, Curve):
        return []
    names, file_key = (
        entry.record.results["sample"].values if entry.record else entry.curve.samples.names,
        entry.file_key,
    )
    if len(set(names)) == len(names):
        return [(file_key, name, 0) for name in names]
    counts, keys = Counter[str](), []
    for name in names:
        keys.append((file_key, name, counts[name]))
        counts[name] += 1
    return keys


def _list_flags(entry: IndexEntry) -> list[str]:
    assert entry.record
    flags = entry.record.results["flag"].to_list()
    if not entry.outcome.has_adverse_verdict or entry.record.is_reported:  # run QC flags the affected samples
        return flags
    verdict, redundant = f"curve: {entry.outcome.verdict}", ("", FLAG_TEXTS[SampleFlag.CURVE_DID_NOT_PASS])
    return [SEPARATOR.join([verdict, *(f for f in flag.split(SEPARATOR) if f not in redundant)]) for flag in flags]


def _list_values(entry: IndexEntry) -> list[Value]:
    """Return each unrounded result, or the reported text where only a limit is known."""
    assert entry.record
    pairs = entry.record.results.select("result", "reported").iter_rows()
    return [text if text.startswith(("<", ">")) else replace_nan(value, text or None) for value, text in pairs]


def build_result_matrix(name: str, entries: Sequence[IndexEntry]) -> Sheet | None:
    """Return the table with a row per sample, and a value and a flag per analyte. None if there are no samples."""
    samples: dict[_SampleKey, None] = {}
    analytes: dict[tuple[str, str], dict[_SampleKey, tuple[Value, str]]] = {}
    for entry in entries:
        if isinstance(entry.curve, Curve) and (keys := _list_sample_keys(entry)):
            cells = analytes.setdefault(
                (entry.curve.name, entry.record.unit if entry.record else entry.curve.x_unit), {}
            )
            if entry.record:
                cells.update(zip(keys, zip(_list_values(entry), _list_flags(entry), strict=True), strict=True))
            else:
                cells.update(dict.fromkeys(keys, (None, NOT_FITTED)))
            samples |= dict.fromkeys(keys)
    if not samples:
        return None
    result_count = len(samples) * len(analytes)
    if len(samples) > MAX_SAMPLE_COUNT or len(analytes) > MAX_ANALYTE_COUNT or result_count > MAX_RESULT_COUNT:
        return create_oversize_sheet(name, f"{len(samples):,} samples by {len(analytes):,} analytes")

    columns = [Column("sample", "Sample", [sample for _, sample, _ in samples], style="text")]
    if len({file_key for file_key, _, _ in samples}) > 1:
        columns.insert(0, Column("file", "File", [file_key[0] for file_key, _, _ in samples], style="text"))
    widths = [compute_column_width(list(map(str, column.values)), 12, 30) for column in columns]
    heading_count, available_width = len(columns), LANDSCAPE_WIDTH - sum(widths)
    for index, ((analyte, unit), cells) in enumerate(analytes.items()):
        values, flags = zip(*(cells.get(sample, (None, "")) for sample in samples), strict=True)
        columns += [
            Column(
                f"value{index}", (analyte or "Concentration") + f" ({unit})" * bool(unit), values, style="concentration"
            ),
            Column(f"flag{index}", f"{analyte} flag" if analyte else "Flag", flags, style="text"),
        ]
    has_flags = any(any(column.values) for column in columns[heading_count + 1 :: 2])
    pairs_per_page = int(available_width // (_VALUE_WIDTH + (_FLAG_WIDTH if has_flags else _EMPTY_FLAG_WIDTH)))
    pair_width = available_width / pairs_per_page
    sheet = create_sheet(name, widths + [_VALUE_WIDTH, pair_width - _VALUE_WIDTH] * len(analytes))
    sheet.landscape, sheet.heading_columns = True, heading_count
    sheet.column_breaks = list(range(heading_count, len(columns), 2 * pairs_per_page))[1:]  # each after a flag
    sheet.add_table(columns, repeat_heading=True)
    return sheet


def _list_results(entry: IndexEntry) -> Iterator[tuple[_SampleKey, _Result]]:
    """Yield each result, and after the last preparation of a sample their mean, with the index -1."""
    keys, label, record = _list_sample_keys(entry), entry.label, entry.record
    if record is None:
        yield from ((key, _Result(label, NO_VALUE, "", "", "", NOT_FITTED)) for key in keys)
    elif not record.is_reported:
        for key, value, flag in zip(keys, _list_values(entry), _list_flags(entry), strict=True):
            yield key, _Result(label, NO_VALUE if value is None else value, "", "", record.unit, flag)
    else:
        table = record.results.select("reported", "qualifier", "limit_text", "flag", "mean_reported", "preparation_cv")
        means: dict[_SampleKey, _Result] = {}
        for key, (text, qualifier, limit, flag, mean, cv) in zip(keys, table.iter_rows(), strict=True):
            yield key, _Result(label, text or NO_VALUE, qualifier, limit, record.unit, flag, record.specification)
            if mean:
                mean_key = key[0], key[1], -1
                is_flagged = flag or qualifier or (mean_key in means and ";" in means[mean_key].flag)
                note = (f"CV {cv:.2f} %" if replace_nan(cv) is not None else "no CV") + "; see the flags above" * bool(
                    is_flagged
                )
                means[mean_key] = _Result(label, mean, "", "", record.unit, note)
        yield from means.items()


def build_result_list(name: str, title: str, subtitle: str, entries: Sequence[IndexEntry]) -> Sheet | None:
    """Return the list with a row per sample and analyte. None if there are no samples."""
    samples: dict[tuple[tuple[str, str], str], dict[int, list[_Result]]] = {}
    for entry in entries:
        for (file_key, sample, index), result in _list_results(entry):
            samples.setdefault((file_key, sample), {}).setdefault(index, []).append(result)
    has_files, rows = len({file_key for file_key, _ in samples}) > 1, list[tuple[Value, ...]]()
    for (file_key, sample), preparations in samples.items():
        for index in sorted(preparations, key=lambda index: (index < 0, index)):
            suffix = "" if len(preparations) == 1 else ", mean" if index < 0 else f", preparation {index + 1}"
            rows += [(*[file_key[0]] * has_files, sample + suffix, *result) for result in preparations[index]]
    if not rows:
        return None
    if len(rows) > MAX_LISTED_RESULT_COUNT:
        return create_oversize_sheet(name, f"{len(rows):,} results")

    # heading -> (style, minimum width, maximum width)
    formats = {"File": ("text", 8, 16)} if has_files else {}
    formats |= {"Sample": ("text", 12, 27), "Analyte": ("text", 10, 18), "Result": ("total-figure", 11, 14)}
    formats |= {
        "Qualifier": ("text", 10, 10),
        "Limit": ("general", 9, 12),
        "Unit": ("text", 8, 15),
        "Flag": ("text", 0, 0),
        "Spec.": ("general", 7, 14),
    }
    columns = [
        Column(f"list_{heading}", heading, values, style=style)
        for (heading, (style, *_)), values in zip(formats.items(), zip(*rows, strict=True), strict=True)
    ]
    letters, specifications = set("".join(map(str, set(columns[-5].values)))), columns.pop()
    if any(specifications.values):
        columns.insert(-2, specifications)
    widths = [compute_column_width(list(map(str, set(c.values))), *formats[c.heading][1:]) for c in columns[:-1]]
    sheet = create_sheet(name, [*widths, max(PORTRAIT_WIDTH - sum(widths), 24)], title, subtitle)
    for entry in entries:
        if entry.record is None:
            sheet.add_line(f"No result for {entry.label or entry.file_key[0]}: {entry.outcome.reason}", "alert")
    sheet.add_table(columns, repeat_heading=True)
    legend = [f"{letter}: {meaning}." for letter, meaning in QUALIFIERS.items() if letter in letters]
    if dry_labels := [entry.label for entry in entries if entry.record and entry.record.is_dry_basis]:
        scope = "" if len(dry_labels) == len(entries) else f" for {format_analytes(dry_labels, 0)}"
        legend.append(f"Results{scope} are per dry weight.")
    sheet.add_gap()
    sheet.add_line(
        " ".join(["Limit: the reporting limit, for this sample's dilution and preparation.", *legend]), "plain"
    )
    return sheet
