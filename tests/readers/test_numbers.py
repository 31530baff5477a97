"""Number parsing and decimal marks."""

import pytest

from lsecal.readers.parsing.numbers import is_missing_value, parse_unambiguous_number
from tests.readers.tables import X, Y, format_rows, get_points


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("0.362", 0.362),
        ("0,362", 0.362),
        (" 12 ", 12),
        ("'12", 12),
        ("+.5", 0.5),
        ("5.", 5),
        ("−1,5", -1.5),
        ("1.234E-03", 0.001234),
        ("1,234e3", 1234),
        ("2.5×10^-3", 0.0025),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1,234,567", 1234567),
        ("1.234.567", 1234567),
        ("12,34,567", 1234567),
        ("1 234,5", 1234.5),
        ("1\u202f234", 1234),
        ("1'234.5", 1234.5),
        ("1234,567", 1234.567),
        ("1,000e0", 1),
    ],
)
def test_unambiguous_number_is_parsed(text, number):
    assert parse_unambiguous_number(text) == number


@pytest.mark.parametrize(
    "text",
    ["1,250", "1.250", "", "0.5S1", "1.2.3", "1,23,4", "1 2", "1_000", "inf", "nan", "1e999", "10²", "3-4", "<5"],
)
def test_ambiguous_or_invalid_number_gives_none(text):
    assert parse_unambiguous_number(text) is None


def test_missing_value_markers_are_recognized():
    assert all(map(is_missing_value, ["", "  ", "-", "---", "–", "n.a.", "N/A", "NA", "n.d.", "ND", "NaN", "No Peak"]))
    assert not any(map(is_missing_value, ["0", "-1", "#N/A", "no", "<LOD", "x"]))


def format_areas(*areas, x=(1, 2, 3), retention_times=("", "", "")):
    return "conc\tarea\tRT\n" + "".join(f"{a}\t{b}\t{c}\n" for a, b, c in zip(x, areas, retention_times, strict=True))


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (format_areas("1,250", "2,480", "3,79"), 1.25),
        (format_areas("1,250", "2,480", "3,790.5"), 1250),
        (format_areas("1.250", "2.480", "1.003.790"), 1250),
        (format_areas("1,250", "2,480", "3,790", x=("0.5", 1, 2)), 1250),
        (format_areas("1.250", "2.480", "3.790", x=("0,5", 1, 2)), 1250),
        ("conc,abs\n1,1.250\n2,2.480\n3,3.790\n", 1.25),
    ],
)
def test_decimal_mark_is_inferred_from_table(files, text, first):
    assert files.read_curve(text).standards.y[0] == first


@pytest.mark.parametrize(
    "text",
    [
        format_areas("1.250", "2.480", "3.790"),
        format_areas("980", "2,480", "3,790"),
        format_areas("1,250", "2,480", "3,790", retention_times=("3,41", "3,42", "3,41")),
        format_areas("980", "2.480", "3.790", x=("0.5", 1, 2)),
        format_areas("1,25", "2,480", "3,790", x=("0.5", 1, 2)),
        "name;area\nstd 0.5 ppm;2.610\nstd 1 ppm;5.188\nstd 2 ppm;10.302\n",
        'conc,area\n1,"1,250"\n2,"2,480"\n3,"3,790"\n',
    ],
)
def test_read_rejects_ambiguous_decimal_mark(files, text):
    assert "--decimal" in files.read_error(text)


@pytest.mark.parametrize(("mark", "first"), [("point", 1250), (".", 1250), ("Comma", 1.25), (",", 1.25)])
def test_decimal_option_resolves_ambiguity(files, mark, first):
    assert files.read_curve(format_areas("1,250", "2,480", "3,790"), decimal=mark).standards.y[0] == first


def test_read_rejects_inconsistent_decimal_mark(files):
    assert "row 3 (cell B3): '2,48'" in files.read_error(format_areas("1,250.5", "2,48", "3,790.1"))


def test_columns_may_have_different_decimal_marks(files):
    assert get_points(files.read_curve(format_areas("0.11", "0.22", "0.44", x=("0,5", 1, 2)))) == (
        [0.5, 1, 2],
        [0.11, 0.22, 0.44],
    )


def test_numeric_cells_ignore_decimal_mark(files):
    curve = files.read_curve({"A": [["conc", "abs"], ["0,5", 1.234], [1, "2,468"], [2, 4.936]]})
    assert get_points(curve) == ([0.5, 1, 2], [1.234, 2.468, 4.936])


def test_unit_suffix_sets_x_unit(files):
    curve = files.read_curve("conc,abs\n" + format_rows("{x} mg/L,{y}"))
    assert (get_points(curve), curve.x_unit) == ((X, Y), "mg/L")


@pytest.mark.parametrize("mismatch", ["500 ppb", "5"])
def test_read_rejects_mixed_units(files, mismatch):
    assert f"row 3 (cell A3): '{mismatch}' is not in ppm" in files.read_error(
        f"conc,abs\n1 ppm,1\n{mismatch},2\n2 ppm,3\n"
    )


@pytest.mark.parametrize(
    "malformed", ["0.5S1", "O.551", "0..551", "0.55 1", "TRUE", "inf", "#N/A", "#WERT!", "2024-05-01", "high"]
)
@pytest.mark.parametrize("row", [0, 3, 5])
@pytest.mark.parametrize("heading", ["conc,abs\n", "foo,bar\n"])
def test_malformed_number_error_names_cell(files, malformed, row, heading):
    lines = format_rows("{x},{y}").splitlines()
    lines[row] = f"{X[row]},{malformed}"
    assert f"run.csv: row {row + 2} (cell B{row + 2}): '{malformed}'" in files.read_error(heading + "\n".join(lines))


@pytest.mark.parametrize("malformed", ["1O", "l0", "ten", "<1", "#REF!"])
@pytest.mark.parametrize("row", [0, 3, 5])
def test_read_rejects_malformed_concentration(files, malformed, row):
    lines = format_rows("s{i},{x},{y}").splitlines()
    lines[row] = f"s,{malformed},{Y[row]}"
    assert f"(cell B{row + 2}): '{malformed}'" in files.read_error("name,conc,abs\n" + "\n".join(lines))


@pytest.mark.parametrize("heading", ["conc,abs\n", "conc,abs,note\n"])
def test_read_rejects_unquoted_decimal_comma(files, heading):
    text = heading + format_rows("{x},{y}" + "," * ("note" in heading)).replace("0.551", "0,551")
    assert "row 5" in files.read_error(text)


@pytest.mark.parametrize(
    ("areas", "expected"),
    [
        (("1.900", "2.813", "4,5980"), "'1.900' could be 1.9 or 1900, and row 4 has '4,5980'"),
        (("1.9000", "2,813", "4.5980"), "'2,813' could be 2813 or 2.813, and row 2 has '1.9000'"),
        (("1,9000", "2.813", "4,5980"), "'2.813' could be 2.813 or 2813, and row 2 has '1,9000'"),
    ],
)
def test_read_rejects_one_cell_with_the_other_decimal_mark(files, areas, expected):
    assert expected in files.read_error(format_areas(*areas))


def test_read_rejects_quoted_decimal_comma_among_decimal_points(files):
    assert "'7,312' could be" in files.read_error('conc,abs\n1,1.900\n2,2.813\n3,3.686\n,"7,312"\n')


@pytest.mark.parametrize("areas", [("0.5", "100", "1,000"), ("310.2", "655.8", "1,000")])
def test_thousands_mark_continues_a_series(files, areas):
    assert files.read_curve(format_areas(*areas)).standards.y[-1] == 1000


SHORT_ROWS = "Name,Conc,Abs,{}\nA,1,1.9000\nB,2,2.8131\nC,3,3.6866\nD,4,4.5801\n{}\n"


@pytest.mark.parametrize(
    ("heading", "row"), [("Comment", "River,,3,3125"), ("Comment", "E,4,5,5.0312"), ("Dilution", "River,,3,3125")]
)
def test_read_rejects_unquoted_decimal_comma_among_short_rows(files, heading, row):
    assert "row 6 (cell D6): there is one more cell" in files.read_error(SHORT_ROWS.format(heading, row))


@pytest.mark.parametrize(("heading", "dilution"), [("Comment", 1), ("Dilution", 10)])
def test_last_cell_may_be_filled_in_one_row(files, heading, dilution):
    samples = files.read_curve(SHORT_ROWS.format(heading, "River,,3.0,10")).samples
    assert (samples.readings.tolist(), samples.dilutions.tolist()) == ([3], [dilution])


def test_read_rejects_two_rows_on_one_line(files):
    assert "cells for two rows" in files.read_error(SHORT_ROWS.format("Comment", "E,5,5.4835,ok,F,6,6.3950,ok"))


def test_read_rejects_rows_between_ditto_marks(files):
    text = SHORT_ROWS.format("Comment", 'River,,3.1,"\nLake,,3.2,\nWell,,3.3,"')
    assert "row 6: a quotation mark encloses the rows up to line 8" in files.read_error(text)


def test_comment_may_have_several_lines(files):
    text = SHORT_ROWS.format("Comment", 'River,,3.1,"turbid,\nfiltered 2 times, then read"')
    assert files.read_curve(text).samples.readings.tolist() == [3.1]


@pytest.mark.parametrize("heading", ["Kommentar", "Observaciones", "Operator", "Info,Operator"])
@pytest.mark.parametrize("row", ["E,4,5,5.0312", "River,,3,3125", "River,,1,150"])
def test_split_number_is_rejected_under_any_unused_heading(files, heading, row):
    assert "row 6 (cell D6): there is one more cell" in files.read_error(SHORT_ROWS.format(heading, row))


@pytest.mark.parametrize(
    "text",
    [
        SHORT_ROWS.format("Comment,Operator", "River,,3,3125,turbid"),
        "Name,Conc,Abs,Remark\nA,1,1.9000,ok\nB,2,2.8131,ok\nC,3,3.6866,ok\nD,4,4.5801,ok\nRiver,,3,3125\n",
        "Name,Conc,Area,Operator\nA,1,310\nB,2,615\nC,3,920\nD,2.5,770\nRiver,,1,150\n",
    ],
)
def test_split_number_is_rejected_whatever_the_other_cells(files, text):
    assert "row 6 (cell D6): there is one more cell" in files.read_error(text)


def test_read_rejects_two_samples_on_one_line(files):
    assert "cells for two rows" in files.read_error(SHORT_ROWS.format("Comment", "R1,,3.1,ok,R2,,3.2,ok"))


def test_read_rejects_ditto_marks_as_names(files):
    text = 'Name,Conc,Abs\nA,1,1.90\nB,2,2.81\nC,3,3.68\nR,,3.1\n",,3.2\n",,3.3\n'
    assert "row 6: a quotation mark encloses the rows up to line 7" in files.read_error(text)


@pytest.mark.parametrize(
    "text",
    [
        "Name,Conc,Area,Dilution\nA,1,310\nB,2,615\nC,3,920\nRiver,,850,100\n",
        "Name,Conc,Area,Comment\nA,1,310,ok\nB,2,615,ok\nC,3,920,ok\nRiver,,850,2\n",
        "Name,Conc,Area,Vial\nA,1,310,\nB,2,615,\nC,3,920,\nRiver,,850,17\n",
        'Name,Conc,Area\nA,1,310\nB,2,615\nC,3,920\n"River\nnorth",,850\n',
    ],
)
def test_whole_reading_beside_another_number_is_read(files, text):
    assert files.read_curve(text).samples.readings.tolist() == [850]
