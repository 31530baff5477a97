"""index.xlsx as the deliverable of a run."""

import re
import subprocess
from xml.etree import ElementTree

import pytest
from openpyxl import Workbook, load_workbook

import lsecal
from lsecal.batch.reports import write_reports
from lsecal.workbook.cover import render_cover_template
from lsecal.workbook.run import injections, qc_summary, results
from tests.support import require_program
from tests.workbook.spreadsheets import convert_with_libreoffice
from tests.workbook.test_file import assert_valid

ELEMENTS = re.findall("[A-Z][a-z]?", "AgAlAsBaBeCdCoCrCuFeMnMoNiPbSbSeTlUVZn")
METHOD = """name = "SOP 7"
weights = "1/x"
rules = "epa-6020b"
result_unit = "mg/kg"
reporting_limit = 2
mdl = 1
[analytes.Zn]
reporting_limit = 4
"""


def format_run(elements):
    """The response is 100 × the concentration, and 0.5 g in 50 mL makes 10 µg/L 1 mg/kg. CCV 2 of Pb recovers 80 %."""
    samples = [(f"S{i}", "Sample", "", x) for i, x in enumerate([0.5, 1.5, 53, 20, 30, 40, 50, 900], 1)]
    opening = [(f"Std {x}", "Standard", x, x) for x in (1, 5, 20, 100, 500)]
    opening += [("ICV", "ICV", 50, 50), ("ICB", "ICB", "", 0), ("MB", "MB", "", 0), ("LCS", "LCS", 50, 50)]
    middle = [
        ("S4 MS", "MS", 100, 120),
        ("S4 MSD", "MSD", 100, 118),
        ("CCV 1", "CCV", 100, 99),
        ("CCB 1", "CCB", "", 0),
    ]
    lines = ["Name,Type,Element,Conc (µg/L),Intensity,Sample weight (g),Final volume (mL)"]
    for element in elements:
        closing = [("CCV 2", "CCV", 100, 80 if element == "Pb" else 101), ("CCB 2", "CCB", "", 0)]
        for name, kind, nominal, x in opening + samples[:4] + middle + samples[4:] + closing:
            lines.append(f"{name},{kind},{element},{nominal},{100 * x}," + ("0.5,50" if kind == "Sample" else ","))
    return "\n".join(lines)


def write_index(directory, text, method=METHOD, cover=None):
    (directory / "run.csv").write_text(text, encoding="utf-8")
    (directory / "method.toml").write_text(method, encoding="utf-8")
    config = lsecal.read_method(directory / "method.toml")
    return write_reports(lsecal.read(directory / "run.csv", method=config), config, directory / "out", cover=cover).path


def read_rows(path, title):
    rows = load_workbook(path, data_only=True)[title].values
    return [[value for value in row if value is not None] for row in rows]


@pytest.fixture(scope="module")
def index_path(tmp_path_factory):
    return write_index(tmp_path_factory.mktemp("run"), format_run(ELEMENTS))


def test_results_list_has_result_qualifier_limit_unit_and_flag(index_path):
    rows = {tuple(row[:2]): row[2:] for row in read_rows(index_path, "Results")}
    assert rows["Sample", "Analyte"] == ["Result", "Qualifier", "Limit", "Unit", "Flag"]
    assert rows["S1", "Ag"] == ["<0.200", "U", "0.200", "mg/kg", "below the calibrated range"]
    assert rows["S2", "Zn"] == ["0.150", "J", "0.400", "mg/kg"]
    assert rows["S3", "Pb"] == ["5.30", "0.200", "mg/kg"]
    assert rows["S5", "Pb"] == ["3.00", "0.200", "mg/kg", "failed QC"]
    assert rows["S8", "Ag"] == [">50.0", "0.200", "mg/kg", "above the calibrated range"]
    assert ("Reviewer, date",) in rows


def test_matrix_has_numbers_in_result_unit_and_text_for_non_detects(index_path):
    headings, first, _, third, *_ = load_workbook(index_path)["By analyte"].values
    assert (headings[1], first[1], third[1]) == ("Ag (mg/kg)", "<0.200", pytest.approx(5.3))


def test_qc_summary_lists_checks_in_order_with_affected_samples(index_path):
    rows = read_rows(index_path, "QC summary")
    names = [row[0] for row in rows if len(row) > 12 and row[0] not in ("QC", "Calibration")]
    assert names == ["ICV", "ICB", "MB", "LCS", "S4 MS", "S4 MSD", "S4 MSD", "CCV 1", "CCB 1", "CCV 2", "CCB 2"] * 2
    first, second = (row[2:] for row in rows if row[:1] == ["CCV 2"])
    assert first == ["90–110 %", *[101] * 10, "PASS"]
    assert second == ["90–110 %", 101, 101, 101, 80, *[101] * 6, "FAIL", "Pb: S5, S6, S7, S8"]
    assert ["Its limits", "µg/L", *["≤ 2"] * 9, "≤ 4"] in rows
    assert ["Samples per CCV", "≤ 10", 4, "all", "PASS"] in rows


def test_injections_and_method_are_recorded(index_path):
    rows = read_rows(index_path, "Injections")
    assert [22, "CCV 2", "CCV", 10100, 10100, 10100, 8000, *[10100] * 6] in rows
    method = read_rows(index_path, "Method")
    assert ["reporting_limit", "4", "Zn"] in method
    assert ["weights", "1/x", "all"] in method
    assert [re.fullmatch("[0-9a-f]{64}", row[1]) is not None for row in method if row[:1] == ["run.csv"]] == [True]


def test_results_and_qc_summary_print_on_six_pages_at_8_points(index_path, tmp_path):
    [pdf] = convert_with_libreoffice([index_path], "pdf", tmp_path)
    command = [require_program("pdftohtml"), "-xml", "-stdout", "-zoom", "3", "-noroundcoord", pdf]
    document = ElementTree.fromstring(subprocess.run(command, capture_output=True, check=True).stdout)
    pages = ["".join(page.itertext()) for page in document.iter("page")]
    assert 4 <= sum(bool(re.search("xlsx, (Results|QC summary)", page)) for page in pages) <= 6
    assert all("run.csv" in page and "SOP 7" in page and re.search(r"Page \d+ of", page) for page in pages)
    assert min(float(font.get("size")) for font in document.iter("fontspec")) / 3 >= 8


def test_index_passes_schema_validation(index_path):
    assert_valid([index_path])


def test_preparations_keep_separate_rows_and_have_a_mean(tmp_path):
    text = "Name,Type,Conc (µg/L),Area,Sample weight (g),Final volume (mL)\n"
    text += "a,Standard,1,10,,\nb,Standard,5,50,,\nc,Standard,9,90,,\nL,Sample,,40,1,1000\nL,Sample,,60,2,1000\n"
    path = write_index(tmp_path, text, 'result_unit = "mg/kg"')
    rows = [(row[0], row[2]) for row in read_rows(path, "Results") if row and row[0].startswith("L,")]
    assert rows == [("L, preparation 1", "4.00"), ("L, preparation 2", "3.00"), ("L, mean", "3.50")]
    assert [row[1] for row in read_rows(path, "By analyte")[1:]] == pytest.approx([4, 3])


def test_non_detect_is_not_empty_without_reporting_options(tmp_path):
    path = write_index(
        tmp_path, "Name,Conc,Area,Dilution\na,2,20,\nb,4,40,\nc,8,80,\nlow,,5,10\nnone,,n.d.,1\n", "model = 'linear'"
    )
    assert [row[:2] for row in read_rows(path, "Results")[1:]] == [["low", "<20"], ["none", "<2"]]


def test_default_cover_describes_the_run(tmp_path):
    (cover := tmp_path / "cover.xlsx").write_bytes(render_cover_template())
    path = write_index(tmp_path, format_run(["Pb", "Zn"]), cover=cover)
    rows = read_rows(path, "Cover")
    for expected in (["Analyte", "Pb, Zn"], ["Verdict", "FAIL"], ["Slope", "n/a"], ["Source file", "run.csv"]):
        assert expected in rows
    sheet = load_workbook(path)["Cover"]
    hidden_labels = {cell.value for cell in sheet["A"] if sheet.row_dimensions[cell.row].hidden}
    assert {"Slope", "R²", "LOD"} <= hidden_labels
    assert not {"Analyte", "Verdict", "Source file"} & hidden_labels
    assert_valid([path])


def test_cover_sheet_may_have_the_name_of_a_run_sheet(tmp_path):
    book = Workbook()
    book.active.title, book.active["A1"] = "results", "{{method}}"
    book.save(cover := tmp_path / "cover.xlsx")
    path = write_index(tmp_path, format_run(["Pb", "Zn"]), cover=cover)
    assert load_workbook(path).sheetnames[:2] == ["results", "Results 2"]
    assert read_rows(path, "results") == [["SOP 7"]]


def test_oversized_tables_refer_to_the_fit_command(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "MAX_LISTED_RESULT_COUNT", 5)
    monkeypatch.setattr(qc_summary, "MAX_CHECK_COUNT", 5)
    monkeypatch.setattr(injections, "MAX_RESPONSE_COUNT", 5)
    path = write_index(tmp_path, format_run(["Zn"]))
    assert all("lsecal fit --" in read_rows(path, title)[0][0] for title in ("Results", "QC summary", "Injections"))
    assert ["Reviewer, date"] in read_rows(path, "Method")


def test_merge_sequences_keeps_each_order():
    assert qc_summary.merge_sequences(["bd", "abcd", "de"]) == list("abcde")


def test_results_list_gives_the_specification_and_counts_failures(tmp_path):
    rows = read_rows(write_index(tmp_path, format_run(["Ag", "Zn"]), METHOD + 'specification = "<= 5.1"'), "Results")
    assert rows[1] == ["SOP 7. 2 curves: 2 PASS. 2 results are out of specification."]
    assert ["S3", "Zn", "5.30000", "0.400", "≤ 5.1", "mg/kg", "out of specification"] in rows


def test_table_by_analyte_breaks_pages_after_flags(index_path):
    sheet = load_workbook(index_path)["By analyte"]
    last_headings = [sheet.cell(1, each.id).value for each in sheet.col_breaks.brk]
    assert len(last_headings) > 2
    assert all(heading.endswith(" flag") for heading in last_headings)
    assert sheet.page_setup.scale == load_workbook(index_path)["Results"].page_setup.scale
