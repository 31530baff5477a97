"""Property tests: every serialization of a table gives the same numbers, and no input causes a traceback."""

import csv
import io
import json
import math

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from lsecal.cli import main
from lsecal.readers.parsing.numbers import parse_column_candidates, parse_number_candidates, parse_unambiguous_number
from tests.readers.tables import LAB_FILES, InputFiles, get_points, get_samples

X = [0.5, 1, 2.5, 5, 10, 20]
Y = [612.25, 1204.5, 3011.75, 6102.5, 12090.25, 24377.5]
SAMPLES = {"river 1": [4411.5], "Müller": [8702.25]}
HEADINGS = [
    ("Name", "Concentration", "Peak area"),
    ("SAMPLE", "CONC (µg/L)", "SIGNAL"),
    ("Probe", "Konz. [mg/L]", "Fläche"),
    ("Échantillon", "Teneur", "Réponse"),
    ("Muestra", "Concentración", "Señal"),
]
STYLES = {
    "point": str,
    "comma": lambda number: str(number).replace(".", ","),
    "grouped point": "{:,}".format,
    "grouped comma": lambda number: f"{number:,}".translate(str.maketrans(",.", ".,")),
    "spaces": lambda number: f"{number:,}".translate(str.maketrans(",.", "\u00a0,")),
    "exponent": "{:.7E}".format,
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return InputFiles(tmp_path_factory.mktemp("files"))


@st.composite
def draw_layout(draw):
    """Return rows of cells, and the expected samples."""
    name, x, y = draw(st.sampled_from(HEADINGS))
    expected = SAMPLES if draw(st.booleans()) else {}
    empty = draw(st.sampled_from([None, "-", "n.a."]))
    rows = [(f"std {i}", *pair, "Standard") for i, pair in enumerate(zip(X, Y, strict=True), 1)]
    rows = draw(st.permutations(rows + [(sample, empty, found[0], "Unknown") for sample, found in expected.items()]))
    columns = [[heading, *cells] for heading, cells in zip((name, x, y, "Type"), zip(*rows, strict=True), strict=True)]
    optional = [columns.pop(), ["No.", *range(1, len(rows) + 1)], ["RT (min)", *[3.41] * len(rows)]]
    columns = draw(st.permutations(columns + [column for column in optional if draw(st.booleans())]))
    if draw(st.booleans()):
        for column in columns:
            column.insert(1, {x: "ppm", y: "counts"}.get(column[0]))
    table = columns if draw(st.booleans()) else [list(row) for row in zip(*columns, strict=True)]
    if draw(st.booleans()):
        table = [[None, *row] for row in table]
    if draw(st.booleans()):
        table.insert(draw(st.integers(1, len(table) - 1)), [])
    above = draw(st.sampled_from([[], [["Nitrate in water"], []], [["Operator", "JS"], ["Wavelength", 540], []]]))
    below = draw(st.sampled_from([[], [[], ["Checked by JS"]], [[], ["Printed", "2024-05-01"]]]))
    return [*above, *table, *below], expected


@st.composite
def draw_serialization(draw, rows):
    style = STYLES[draw(st.sampled_from(sorted(STYLES)))]
    texts = [[cell if isinstance(cell, str) else "" if cell is None else style(cell) for cell in row] for row in rows]
    form = draw(st.sampled_from([",", ";", "\t", "|", "aligned", "workbook", "workbook of text"]))
    if form.startswith("workbook"):
        return {"Notes": [["Made fresh"]], "Run": rows if form == "workbook" else texts}
    newline = draw(st.sampled_from(["\n", "\r\n"]))
    if form == "aligned":
        align = draw(st.sampled_from([str.ljust, str.rjust]))
        text = newline.join("".join(align(cell, 20) for cell in row) for row in texts)
    else:
        file = io.StringIO()
        file.write(f"sep={form}{newline}" * draw(st.booleans()))
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        csv.writer(file, delimiter=form, lineterminator=newline, quoting=quoting).writerows(texts)
        text = file.getvalue()
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))


@settings(max_examples=300)
@given(st.data(), draw_layout())
def test_every_serialization_gives_same_numbers(files, data, layout):
    rows, expected = layout
    curve = files.read_curve(data.draw(draw_serialization(rows)))
    assert sorted(zip(*get_points(curve), strict=True)) == list(zip(X, Y, strict=True))
    assert get_samples(curve) == expected


@settings(max_examples=100)
@given(st.data(), draw_layout(), st.sampled_from(Y), st.sampled_from(["12O4.5", "1204..5", "#DIV/0!", "1204.5x"]))
def test_read_rejects_malformed_number(files, data, layout, reading, malformed):
    rows = [[malformed if cell == reading else cell for cell in row] for row in layout[0]]
    assert malformed in files.read_error(data.draw(draw_serialization(rows)))


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_float_repr_round_trips(number):
    assert (
        parse_number_candidates(repr(number))[0] == parse_number_candidates(repr(number).replace(".", ","))[1] == number
    )


@settings(max_examples=300)
@given(st.text("0123456789.,' eE+-−×^_٣\u00a0", max_size=12) | st.text(max_size=8))
def test_parsed_number_is_finite_or_none(text):
    number = parse_unambiguous_number(text)
    assert number is None or math.isfinite(number)


def assert_result_or_error(path):
    result = CliRunner().invoke(main, ["fit", str(path), "--json"], catch_exceptions=False)
    if result.exit_code == 2:
        assert result.stderr.startswith("Error: ")
    else:
        assert json.loads(result.stdout)["curves"]


WORDS = (
    "conc|abs|name|type|analyte|dilution|exclude|IS area|unit|rep 1|x|y|No.|Samples|Mean|Blank|QC|Standard|anchor|mg/L"
    '|||||-|<LOD|#N/A|0|0|1|1|2|3|5|0.5|1,5|1.250|-4|1e99|1e-99|2 ppm|1:10|=1+1|a b|"|(|\x00'
)
CELLS = st.sampled_from(WORDS.split("|"))


@settings(max_examples=400)
@given(st.lists(st.lists(CELLS, max_size=6), max_size=9), st.sampled_from([",", ";", "\t", " ", "   "]), st.booleans())
def test_random_table_gives_result_or_error(files, rows, separator, has_headings):
    rows = [["conc", "abs"]] * has_headings + rows
    assert_result_or_error(files.write_file("\n".join(map(separator.join, rows))))


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(path for path in LAB_FILES.iterdir() if path.suffix not in (".md", ".json"))),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), st.binary(max_size=2) | CELLS.map(str.encode)), max_size=4),
)
def test_damaged_file_gives_result_or_error(files, path, edits):
    content = bytearray(path.read_bytes())
    for position, length, replacement in edits:
        start = int(position * len(content))
        content[start : start + length] = replacement
    assert_result_or_error(files.write_file(bytes(content)))


@given(st.lists(st.text("0123456789.,-\n", max_size=9) | st.floats(-1e6, 1e6).map("{:.2f}".format), max_size=5))
def test_column_is_parsed_like_its_cells(texts):
    expected = np.reshape([parse_number_candidates(text) for text in texts], (-1, 2))
    np.testing.assert_array_equal(parse_column_candidates(texts), expected)
