"""Grids of readings and users' layouts."""

from itertools import zip_longest

import pytest

import lsecal
from lsecal.common import size_limits
from lsecal.common.errors import LseError
from lsecal.common.wells import PLATE_SHAPES, ROW_LETTERS
from lsecal.readers.reading import read_bytes
from tests.readers.plates.exports import (
    EXPECTED,
    WELLS,
    build_grid,
    build_layout,
    format_dilution,
    format_layout_cell,
    format_nominal,
    format_reading,
    list_wells,
    render_text,
    render_workbook,
)

READINGS = build_grid(format_reading, "Absorbance")
SMALL = "Abs,1,2,3\nA,0.1,0.2,0.4\nB,0.3,0.3,0.15\n\n"


def read_text(text, **options):
    return read_bytes(text if isinstance(text, bytes) else text.encode(), "plate.csv", **options)


def read_small(first_row, second_row, extra="", **options):
    [curve] = read_text(f"{SMALL}Layout,1,2,3\nA,{first_row}\nB,{second_row}\n\n{extra}", **options)
    return curve


def join_sideways(*grids, gap=1):
    return [
        [cell for row in rows for cell in [*row, *[""] * (13 + gap - len(row))]]
        for rows in zip_longest(*grids, fillvalue=[])
    ]


@pytest.fixture
def write_layout(tmp_path):
    def write_file(rows):
        (path := tmp_path / "layout.csv").write_bytes(render_text(rows, ","))
        return path

    return write_file


LAYOUT, DILUTION = build_grid(format_layout_cell, "Layout"), build_grid(format_dilution, "Dilution")
LAYOUT_TABLE = [["Well", "Sample", "Conc", "D.F."]] + [
    [name, "" if well.kind == "standard" else format_layout_cell(well), format_nominal(well), format_dilution(well)]
    for name, well in WELLS.items()
]
ARRANGEMENTS = {
    "below": READINGS + LAYOUT + DILUTION,
    "untitled": READINGS[1:] + LAYOUT[1:] + DILUTION,
    "without gaps": [row for row in READINGS[1:] + LAYOUT[1:] + DILUTION if row],
    "beside": join_sideways(READINGS, LAYOUT, DILUTION),
    "beside without gaps": join_sideways(LAYOUT, DILUTION, READINGS, gap=0),
    "shared letters": [[*a, "", *b[1:]] for a, b in zip(READINGS[1:-1], LAYOUT[1:-1], strict=True)] + [[], *DILUTION],
    "indented": [["Operator", "AB", 2026], [], *[["", "", *row] for row in READINGS + LAYOUT + DILUTION]],
    "table below": READINGS + LAYOUT_TABLE,
    "table beside": join_sideways(READINGS, LAYOUT_TABLE),
    "transposed": [list(row) for row in zip_longest(*READINGS[1:], *LAYOUT[1:], *DILUTION, fillvalue="")],
    "note below a title": [*READINGS, *LAYOUT, DILUTION[0], ["from the worksheet"], *DILUTION[1:]],
    "longer title": [*READINGS, *LAYOUT, ["Dilution of each serum"], *DILUTION[1:]],
    "with a derived grid": READINGS + build_grid(lambda _: 7, "Blank corrected") + LAYOUT + DILUTION,
}


@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_arrangement_gives_every_well(name, files):
    rows = ARRANGEMENTS[name]
    for [curve] in (read_text(render_text(rows, ",")), files.read_curves({"Sheet1": rows})):
        assert (curve.source.format, list_wells(curve)) == ("plate", EXPECTED)


def test_layout_may_be_on_another_sheet():
    [curve] = read_text(render_workbook({"Data": READINGS, "Map": build_layout()}))
    assert list_wells(curve) == EXPECTED


@pytest.mark.parametrize("layout", [build_layout(), LAYOUT_TABLE], ids=["grids", "table"])
@pytest.mark.parametrize(
    "readings",
    [
        READINGS,
        [row[1:] for row in READINGS[2:]],
        [row[1:] for row in READINGS[1:]],
        READINGS[2:],
        [["Well", "OD"], *[[name, well.reading] for name, well in WELLS.items()]],
    ],
    ids=["grid", "bare", "no letters", "no numbers", "list"],
)
def test_layout_file_applies_to_each_form_of_readings(write_layout, layout, readings):
    assert list_wells(read_text(render_text(readings, ","), layout=write_layout(layout))[0]) == EXPECTED


@pytest.mark.parametrize(("row_count", "column_count"), PLATE_SHAPES)
def test_every_plate_size_is_read(row_count, column_count):
    def build_rows(format_cell):
        rows = [[ROW_LETTERS[r], *[format_cell(r, c + 1) for c in range(column_count)]] for r in range(row_count)]
        return [["", *range(1, column_count + 1)], *rows, []]

    layout = build_rows(lambda row, column: f"U{row}x{column}" if row else column)
    [curve] = read_text(render_text(build_rows(lambda row, column: 100 * row + column + 0.5) + layout, ","))
    assert curve.standards.x.tolist() == (curve.standards.y - 0.5).tolist() == list(range(1, column_count + 1))
    assert len(curve.samples.names) == (row_count - 1) * column_count
    assert curve.samples.details.wells[-1] == f"{ROW_LETTERS[row_count - 1]}{column_count}"
    assert curve.samples.readings[-1] == 100 * (row_count - 1) + column_count + 0.5


def test_partial_grid_keeps_its_wells():
    text = "<>,3,4,5\nB,0.1,0.2,0.4\nC,0.3,0.3,9\n\nLayout,3,4,5\nB,1,2,4\nC,X,X,\n"
    [curve] = read_text(text)
    assert list_wells(curve).keys() == {"B3", "B4", "B5", "C3", "C4"}
    assert [row.reason for row in curve.left_out] == ["1 well with a reading is not in the layout: C5"]


def build_two_plates(titles):
    """Plate 2 reads 1 higher, and 570 nm is the constant 0.25."""
    values = [lambda w: float(w.reading) + 0.25, lambda _: 0.25, lambda w: float(w.reading) + 1.25, lambda _: 0.25]
    return [row for title, value in zip(titles, values, strict=True) for row in build_grid(value, title)]


@pytest.mark.parametrize(
    "titles",
    [
        ["Plate 1 450 nm", "Plate 1 570 nm", "Plate 2 450 nm", "Plate 2 570 nm"],
        ["OD450", "OD570", "OD450", "OD570"],
        ["450", "570", "450", "570"],
        ["Plate 1, A450", "A570", "Plate 2, A450", "A570"],
    ],
)
def test_reference_is_subtracted_on_each_plate(titles):
    first, second = read_text(render_text(build_two_plates(titles) + build_layout()), reference="570")
    assert (first.name, second.name) == ("Plate 1", "Plate 2")
    assert first.standards.y == pytest.approx(0.05 + 0.01 * first.standards.x)
    assert second.standards.y == pytest.approx(1.05 + 0.01 * second.standards.x)


def test_wavelengths_give_a_curve_each_unless_y_selects_one():
    content = render_text(build_two_plates(["450 nm", "570 nm"] * 2) + build_layout())
    assert {curve.name for curve in read_text(content)} == {f"{w} nm, Plate {n}" for w in (450, 570) for n in (1, 2)}
    assert [curve.name for curve in read_text(content, y="450")] == ["Plate 1", "Plate 2"]
    with pytest.raises(LseError, match="reference '620' is not a wavelength or title of the plate; it has '450 nm'"):
        read_text(content, reference="620")


def test_layouts_are_matched_to_plates_by_name():
    text = f"Plate 1\n{SMALL}Plate 2\n{SMALL}"
    text += "Plate 2 layout\n,1,2,3\nA,10,20,40\nB,Y,Y,Z\n\nPlate 1 layout\n,1,2,3\nA,1,2,4\nB,X,X,W\n"
    assert [curve.standards.x[0] for curve in read_text(text)] == [1, 10]


def test_plate_without_standards_needs_pooling():
    text = f"{SMALL}Layout,1,2,3\nA,1,2,4\nB,P,P,R\n\n{SMALL}Layout,1,2,3\nA,P,P,T\nB,,,\n"
    with pytest.raises(LseError, match="Plate 2 has no standards; set by='none'"):
        read_text(text)
    [curve] = read_text(text, by="none")
    assert curve.samples.names == ["P (Plate 1)", "R (Plate 1)", "P (Plate 2)", "T (Plate 2)"]
    assert curve.samples.details.wells[-1] == "Plate 2: A3"


def test_names_are_typed_by_their_words():
    curve = read_small(
        "Std 1,Std 2,Std 3", "QC low,Blank,Solvent extract", "Concentration (nM),1,2,3\nA,1,2,4\nB,3,,\n"
    )
    assert (curve.standards.x.tolist(), curve.x_unit) == ([1, 2, 4], "nM")
    assert (curve.controls.nominal.tolist(), curve.blanks.tolist(), curve.samples.names) == (
        [3],
        [0.3],
        ["Solvent extract"],
    )


def test_concentrations_in_names_are_read():
    curve = read_small("1 ng/mL,Std 2 ng/mL,4 ng/mL", "QC 3 ng/mL,Control,B")
    assert (curve.standards.x.tolist(), curve.controls.nominal.tolist(), curve.x_unit) == ([1, 2, 4], [3], "ng/mL")
    assert read_small("1,2,4", "A,B,C").samples.names == ["A", "B", "C"]


def test_custom_types_apply():
    curve = read_small(
        "OAS 1,OAS 2,OAS 3",
        "Cal 27,NSB,X",
        types={"oas": "standard", "cal": "sample", "nsb": "blank"},
        levels=[1, 2, 4],
    )
    assert (curve.standards.x.tolist(), curve.samples.names, curve.blanks.tolist()) == (
        [1, 2, 4],
        ["Cal 27", "X"],
        [0.3],
    )


def test_layout_table_takes_ranges_and_exclusions(write_layout):
    rows = [
        ["Well", "Type", "Name", "Concentration", "Exclude"],
        *[[f"A{n}", "std", "", n, "x" * (n == 2)] for n in (1, 2, 3)],
    ]
    [curve] = read_text(SMALL, layout=write_layout([*rows, ["B1-B3", "unknown", "1001", "", ""]]))
    assert (curve.samples.names, len(curve.samples.readings)) == (["1001"], 3)
    assert list(map(bool, curve.standards.exclusions)) == [False, True, False]


@pytest.mark.parametrize(
    ("rows", "extra", "message"),
    [
        (("1,2,4", "Cal 27,X,Y"), "", "'Cal 27' in well B1 is a standard with no concentration"),
        (("1 ng/mL,2 ng/mL,4 µg/mL", "X,Y,Z"), "", "well A3 is not in ng/mL"),
        (("1,2,-4", "X,Y,Z"), "", "negative concentration"),
        (("1,2,#REF!", "X,Y,Z"), "", "'#REF!' in well A3 has no value"),
        (("1,2,4", "X,Y,Z"), "Conc,1,2,3\nA,,,\nB,,5,\n", "'5' in well B2 is the concentration of a sample"),
        (("Std1,Std2,Std3", "1001,Y,Z"), "Conc,1,2,3\nA,1,2,4\nB,,,\n", "'1001' in well B1 may be a concentration or"),
        (("1,2,4", "X,Y,Z"), "Dilution,1,2,3\nA,,,\nB,0.1,,\n", "'0.1' in well B1 is ambiguous; set dilution_as"),
        (("1,2,4", "X,Y,Z"), "Dilution,1,2,3\nA,,,\nB,01:10:00,,\n", "is not a dilution"),
        (("1,2,4", "X,Y,Z"), "Dilution,1,2,3\nA,2,,\nB,,,\n", "is the dilution of a standard"),
        (("1,2,4", "X,Y,Z\nC,W,,"), "", "the layout uses well C1, which the readings lack"),
        (("X,Y,Z", "X,Y,Z"), "", "a plate whose layout has no standards"),
    ],
)
def test_invalid_layout_is_refused(rows, extra, message):
    with pytest.raises(LseError, match=message):
        read_small(*rows, extra)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["Well", "Conc", "Factor X"], ["A1", 1, 1], ["A2", 2, 5]], "column 'Factor X' is not understood"),
        ([["Well", "Conc"], ["A1", 1], ["A1", 2]], "well A1 is listed twice"),
        ([["Well", "Conc"], ["A1", 1], ["A22x", 2], ["A3", 4]], "'A22x' is not a well"),
        ([[1, 2, 4], ["X", "Y", "Z"]], "there is no layout"),
    ],
)
def test_invalid_layout_file_is_named_in_the_error(write_layout, rows, message):
    with pytest.raises(LseError, match=f"layout layout.csv.*{message}"):
        read_text(SMALL, layout=write_layout(rows))


def test_method_file_names_a_layout_beside_it(tmp_path, write_layout):
    write_layout(build_layout())
    (method := tmp_path / "method.toml").write_text('layout = "layout.csv"\n')
    assert list_wells(read_text(render_text(READINGS), method=lsecal.read_method(method))[0]) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "Conc,1,2,3,4,5,6\nA,0.1,0.2,0.3,0.4,0.5,0.6\nB,0.2,0.4,0.6,0.8,1.0,1.2\n",
        "Conc,A,B,C\n1,0.1,0.11,0.12\n2,0.2,0.21,0.22\n3,0.3,0.31,0.32\n4,0.4,0.41,0.42\n",
        "Name,Conc,Area\nA,1,2\nB,2,3\nC,3,4\nD,4,5\nE,5,6\n",
        "Name,Conc,Area\nStd,1,2\nA,,3\nB,,4\nStd,2,4\nStd,3,6\nC,,5\n",
        "Well,Conc,OD\nA1,1,0.1\nA2,2,0.2\nA3,3,0.3\nB1,,0.25\n",
        "Conc,Abs\n1,0.1\n2,0.2\n3,0.3\n4,0.4\n\nSample,1,2,3\nA,0.11,0.12,0.13\nB,0.2,0.21,0.2\nC,0.3,0.3,0.31\n",
    ],
)
def test_ordinary_table_is_not_taken_for_a_plate(text):
    def read_outcome(**options):
        try:
            return [(curve.source.format, curve.standards.y.tolist()) for curve in read_text(text, **options)]
        except LseError as error:
            return str(error)

    assert read_outcome() == read_outcome(format="table")


def test_workbook_with_a_table_and_raw_readings_asks_for_the_sheet():
    table = [["Conc", "OD"], [1, 0.1], [2, 0.2], [4, 0.4]]
    content = render_workbook({"Raw": READINGS, "Table": table})
    with pytest.raises(LseError, match="several sheets"):
        read_text(content)
    [curve] = read_text(content, sheet="Table")
    assert (curve.source.format, curve.standards.x.tolist()) == ("table", [1, 2, 4])


def test_samples_are_listed_in_the_direction_of_their_numbers():
    [curve] = read_text(render_text(ARRANGEMENTS["below"]))
    assert curve.samples.names == [f"Serum {number}" for number in range(1, 41)]
    assert read_small("1,2,4", "U1,U2,U3").samples.names == ["U1", "U2", "U3"]


def test_unlike_name_with_a_concentration_is_not_fitted():
    concentrations = "Conc,1,2,3\nA,1,2,4\nB,{},,\n"
    assert read_small("S1,S2,S3", "High,X,Y", concentrations.format("")).standards.x.tolist() == [1, 2, 4]
    with pytest.raises(LseError, match="'3' in well B1 is the concentration of a sample"):
        read_small("S1,S2,S3", "High,X,Y", concentrations.format(3))


def test_size_limit_applies(monkeypatch):
    monkeypatch.setattr(size_limits, "PLATE_GRIDS", size_limits.SizeLimit(2, "grids of wells"))
    with pytest.raises(LseError, match="more than 2 grids"):
        read_text(SMALL * 3)


@pytest.mark.parametrize(("mark", "other_mark"), [".,", ",."])
def test_well_with_the_other_decimal_mark_is_rejected(mark, other_mark):
    readings = f"Abs;1;2;3\nA;0{mark}412;0{mark}807;1{other_mark}598\nB;0{mark}303;0{mark}311;0{mark}155\n\n"
    with pytest.raises(LseError, match=f"'1{other_mark}598' can be .*, and another cell has '0{mark}412'"):
        read_text(f"{readings}Conc;1;2;3\nA;1;2;4\nB;;;\n")
