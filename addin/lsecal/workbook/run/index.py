"""Assemble the sheets of index.xlsx."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from lsecal.core.method.method import Method
from lsecal.results.outcome import format_verdict_counts
from lsecal.workbook.cover import fill_cover
from lsecal.workbook.run.curves import build_curves_sheet
from lsecal.workbook.run.entries import IndexEntry, format_analytes
from lsecal.workbook.run.injections import build_injections_sheet
from lsecal.workbook.run.qc_summary import build_qc_summary_sheet
from lsecal.workbook.run.record import add_sign_off, build_method_sheet, build_placeholder_sheet, format_method_name
from lsecal.workbook.run.results import build_result_list, build_result_matrix
from lsecal.xlsx.book import Book
from lsecal.xlsx.package import render_workbook


def render_index(
    entries: Sequence[IndexEntry], method: Method, cover: Path | None = None, created: datetime | None = None
) -> bytes:
    """Return the content of index.xlsx.

    A run with reported results starts with their list. Any other starts with its curves, and its sheet "Results" is
    the table of samples by analytes.

    Parameters
    ----------
    entries : sequence of IndexEntry
        One per curve, including those that failed.
    method : Method
        Supplies the title, the method name and the name of the rule set.
    cover : Path, optional
        A cover template, whose sheets precede the others.
    created : datetime, optional
        The time that the workbook records. Defaults to the current time.

    Raises
    ------
    LseError
        If the cover template is invalid.
    """
    title = method.heading or "Calibration run"
    files = format_analytes(list(dict.fromkeys(entry.file_key[0] for entry in entries)), 0)
    book = Book(title, created)
    curves, qc_summary = build_curves_sheet(title, entries, method, book.created), build_qc_summary_sheet(entries)
    method_sheet, result_list = build_method_sheet(entries, book.created), None
    if any(entry.record and entry.record.is_reported for entry in entries):
        counts = format_verdict_counts([entry.outcome for entry in entries])
        result_list = build_result_list("Results", title, f"{format_method_name(method)}. {counts}", entries)
    if result_list:
        sheets = [result_list, qc_summary, curves, build_result_matrix("By analyte", entries)]
    else:
        sheets = [curves, build_result_matrix("Results", entries), qc_summary]
    add_sign_off(result_list if result_list and result_list.columns else method_sheet)
    sheets += [build_injections_sheet(entries), method_sheet]
    book.sheets = [sheet for sheet in sheets if sheet]
    for sheet in book.sheets:
        sheet.print_source, sheet.print_method = files, format_method_name(method)
    if cover is None:
        return render_workbook(book)
    book.add_sheet(build_placeholder_sheet(title, entries, method, book.created))
    return render_workbook(book, *fill_cover(cover, book, hide_undefined=True))
