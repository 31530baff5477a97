"""The printout: page count, scale, headers, spare rows and displayed digits."""

import re
import subprocess
from dataclasses import replace
from datetime import UTC, datetime
from io import BytesIO
from math import floor, log10
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pytest
from scipy.stats import linregress

import lsecal
from lsecal.core.calibration.curve import CurveSource
from lsecal.core.calibration.samples import build_samples
from lsecal.core.method.method import Method
from lsecal.workbook.paper import fit_to_paper
from lsecal.workbook.report import render_report
from lsecal.xlsx.book import Book
from lsecal.xlsx.package import render_workbook
from lsecal.xlsx.sheet import Sheet
from lsecal.xlsx.styles import select_estimate_format
from tests.support import require_program
from tests.workbook.runs import build_run, render_content, render_run
from tests.workbook.spreadsheets import Values, convert_with_libreoffice, edit_workbook

EXAMPLE = Path(__file__).parents[2] / "workbooks" / "passing-run.toml"
MAX_PAGE_COUNT = 6
X, Y = [1, 2, 5, 10, 20], [2.3e7, 4.0e7, 10.9e7, 20.5e7, 41.9e7]
LONG_FILE_NAME = "2030-01-01_UV_Nitrate_DrinkingWater_Batch0142_reprocessed.csv"
LONG_METHOD = Method(name="SOP 142, nitrate in drinking water by UV spectrophotometry, revision 7")


def render_example(method_path=EXAMPLE):
    method = lsecal.read_method(method_path)
    [curve] = lsecal.read(method_path.with_suffix(".csv"), method=method)
    return render_report(lsecal.calibrate(curve, method=method), created=datetime(2030, 1, 1, tzinfo=UTC))


def render_wide_report():
    samples = build_samples({"Wide": np.linspace(9000, 9100, 12)}, 1, None)
    return render_run(replace(build_run(), samples=samples), Method(extrapolate=True))


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Return the text of each printed page, by workbook."""
    directory = tmp_path_factory.mktemp("paper")
    contents = {"report": render_example(), "template": render_content("template line"), "wide": render_wide_report()}
    points = {(axis, i): value for axis, values in (("x", X), ("y", Y)) for i, value in enumerate(values)}
    contents["filled"] = edit_workbook(contents["template"], points | {("rules", 0): "ich-m10"})
    contents["long"] = render_run(replace(build_run(), source=CurveSource(LONG_FILE_NAME)), LONG_METHOD)
    for name, content in contents.items():
        (directory / f"{name}.xlsx").write_bytes(content)
    pdfs = convert_with_libreoffice([directory / f"{name}.xlsx" for name in contents], "pdf", directory)
    texts = [subprocess.check_output([require_program("pdftotext"), "-layout", pdf, "-"], text=True) for pdf in pdfs]
    return {name: text.split("\f")[:-1] for name, text in zip(contents, texts, strict=True)}


@pytest.mark.parametrize("name", ["report", "template"])
def test_pages_are_few_and_identified(name, pages):
    assert 3 <= len(pages[name]) <= MAX_PAGE_COUNT
    for number, page in enumerate(pages[name], 1):
        assert f"Page {number} of {len(pages[name])}" in page
        assert f"{name}.xlsx" in page
        assert "Method: " in page
        assert name == "template" or "File: passing-run.csv" in page


def test_spare_rows_are_not_printed(pages):
    [samples] = [page for page in pages["report"] if ", Samples" in page]
    assert re.findall(r"^ *(\d+)(?: |$)", samples, re.MULTILINE) == [str(i) for i in range(1, 11)]
    assert "◄" not in "".join(pages["report"] + pages["template"])


def test_flag_prints_beside_concentration_in_wide_table(pages):
    sample_pages = [page for page in pages["wide"] if ", Samples" in page]
    assert len(sample_pages) > 1
    assert any(re.search(r"Wide +22\d.*above the calibrated range", page) for page in sample_pages)


@pytest.mark.parametrize("kind", ["m10", "4pl", "several x", "template line"])
def test_sheets_print_at_one_scale_and_eight_points(kind):
    sheets = [
        sheet
        for sheet in openpyxl.load_workbook(BytesIO(render_content(kind)), data_only=True)
        if sheet.sheet_state == "visible"
    ]
    [scale] = {sheet.page_setup.scale for sheet in sheets}
    assert not any(sheet.sheet_properties.pageSetUpPr.fitToPage for sheet in sheets)
    sizes = {
        cell.font.size for sheet in sheets for cell in sheet._cells.values() if cell.value not in (None, "◄ spare")
    }
    assert min(sizes) * scale / 100 >= 8


def test_template_warns_of_rows_below_print_area(recalculate):
    points = {("x", 0): 1, ("y", 0): 2, ("x", 1): 2, ("y", 1): 4}
    contents = [edit_workbook(render_content("template line"), points | {("reading_1", row): 3}) for row in (10, 100)]
    inside, outside = (
        [values.cells.get((title, 3, 1), "") for title in ("Samples", "Summary")] for values in recalculate(contents)
    )
    assert inside == ["", ""]
    assert "The print area omits 1 of the filled rows." in outside[0]
    assert "Samples sheet prints only in part" in outside[1]


def test_estimate_shows_two_digits_of_its_standard_error():
    content = render_example()
    book, values = openpyxl.load_workbook(BytesIO(content)), Values(content)
    cells = [book[title].cell(row, column) for title, row, column in values.names["cal_concentration"]]
    errors = values.get_column("sample_error")
    assert 0.1 < errors[1] < 1 < errors[2] < 10
    assert (cells[1].number_format, cells[2].number_format) == ("0.00", "0.0")
    assert len(repr(values.get_column("concentration")[2])) > 12


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [
        (4324062, 247060, "0.00E+00"),
        (247060, 247060, "0.0E+00"),
        (-1.1275e-6, 4.977e-8, "0.000E+00"),
        (3e-10, 1.2e-9, "0.0E+00"),
        (100012345, 2000, "General"),
        (12.2456764, 7.6e-6, "General"),
        (17.523, 0.25, "0.00"),
    ],
)
def test_estimate_format_ends_at_second_digit_of_error(value, error, expected):
    assert select_estimate_format(value, error) == expected


def test_edited_estimates_print_two_digits_of_their_errors(pages):
    """The template has no stored values, so conditional formats select the digits."""
    line = linregress(X, Y)
    expected = rf"Slope +{line.slope:.3E} +{line.stderr:.1E} ".replace("E+", r"E\+")
    assert (floor(log10(line.slope)), floor(log10(line.stderr))) == (7, 5)
    assert re.search(expected, pages["filled"][0])


def test_every_template_page_names_the_chosen_weighting_and_rules(pages):
    assert ["Weighting: none. Rules: ich-m10" in page for page in pages["filled"]] == [True] * MAX_PAGE_COUNT


def test_long_header_has_two_lines(pages):
    first, second = pages["long"][0].splitlines()[:2]
    assert first.endswith(f"File: {LONG_FILE_NAME}")
    assert second.strip() == f"Method: {LONG_METHOD.name}"


def test_input_rows_have_automatic_heights():
    with ZipFile(BytesIO(render_content("template line"))) as archive:
        samples = archive.read("xl/worksheets/sheet3.xml").decode()
    assert len(re.findall(r'<row r="\d+" ht="27">', samples)) == 200


def test_record_follows_the_weighting(recalculate):
    [values] = recalculate([edit_workbook(render_example(), {("weighting", 0): "1/x"})])
    assert "model linear, weighting 1/x, " in values.get_column("method")[0]


def test_summary_shows_sample_with_standard_error():
    summary = openpyxl.load_workbook(BytesIO(render_example()), data_only=True)["Summary"]
    [row] = [row for row in summary.iter_rows() if row[0].value == "Plasma 03"]
    assert [(round(cell.value, 1), cell.number_format) for cell in (row[1], row[3])] == [(86.1, "0.0"), (1.9, "0.0")]


def test_single_level_line_spans_working_range(recalculate):
    content = render_example(EXAMPLE.with_stem("tablet-assay"))
    for values in (Values(content), *recalculate([edit_workbook(content)])):
        x = [value for value in values.get_column("curve_x") if value != ""]
        assert (min(x), max(x)) == pytest.approx((0.1, 0.3), rel=0.01)  # 50-150 % of 0.2 mg/mL


@pytest.mark.parametrize("row_count", [*range(58, 68), *range(122, 130)])
def test_sign_off_shares_its_page_with_results(row_count):
    book = Book("")
    fit_to_paper(sheet := book.add_sheet(Sheet("Results", (40, 40))))
    for index in range(row_count):
        sheet.add_line(index, "plain")
    sheet.add_closing_section("Sign-off")
    sheet.add_line("Analyst", "plain", lines=4)
    breaks = [each.id for each in openpyxl.load_workbook(BytesIO(render_workbook(book))).active.row_breaks.brk]
    assert max(breaks, default=0) <= row_count - 4
    assert sheet.compute_height_above(sheet.row) - sheet.compute_height_above(max(breaks, default=0) + 1) < 737 / 0.82
