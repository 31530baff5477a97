"""What every study workbook has: a first page with the conclusion and the sign-off, and the record of its sources."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from lsecal.common.version import __version__
from lsecal.core.calibration.curve import CurveSource
from lsecal.results.studies.report import StudyReport
from lsecal.workbook.paper import fit_to_paper
from lsecal.workbook.studies.part import StudyPart
from lsecal.xlsx.book import Book
from lsecal.xlsx.cells import Cell, Column
from lsecal.xlsx.formula import Expression, Formula, cal
from lsecal.xlsx.package import render_workbook
from lsecal.xlsx.sheet import Area, Sheet

FIRST_PAGE_WIDTHS = (36, 9.5, 10, 12.5, 18, 25)
_EDITED_ALERT = (
    "Inputs were CHANGED after the import. Formulas follow them; the written conclusion is hidden, and "
    "recorded values and remarks are still those of the import."
)
_MAX_SENTENCE_LENGTH = 4000  # a formula holds 8,192 characters, and quoting can double a text


class StudyBook:
    """A study workbook under construction. Call `add_analyte` for each analyte, and then `render`.

    Parameters
    ----------
    title : str
        The heading of the first page.
    analyte_count : int
        With one analyte, its overview is on the first page. With several, that page holds only their conclusions.
    created : datetime, optional
        The time that the workbook records. Defaults to the current time.
    widths : sequence of float
        The column widths of the first page and of each overview: at least four.
    """

    def __init__(
        self,
        title: str,
        analyte_count: int,
        created: datetime | None = None,
        widths: Sequence[float] = FIRST_PAGE_WIDTHS,
    ) -> None:
        self._book = Book(title, created or datetime.now().astimezone())
        self._first_page, self._working = Sheet("Conclusion", widths), Sheet("Working", hidden=True)
        fit_to_paper(self._first_page)
        self._has_one_analyte = analyte_count == 1
        self._parts: list[StudyPart] = []
        self._first_page.add_line(title, "title")

    def add_analyte(self, report: StudyReport, analyte: str) -> StudyPart:
        """Start an analyte's section on the first page. Continue it with `add_conclusion`."""
        page = self._first_page
        overview = page if self._has_one_analyte else None
        self._parts.append(StudyPart(len(self._parts) + 1, analyte, self._working, overview, page.widths))
        if self._has_one_analyte:
            page.add_line(report.title, "subtitle")
            page.add_gap()
        else:
            page.add_section(report.title)
        return self._parts[-1]

    def add_conclusion(self, sentences: Iterable[str], headline: str = "", formula: Expression | None = None) -> None:
        """Show the last analyte's live `headline`, named verdict, and `sentences` until an input is edited."""
        page = self._first_page
        if headline:
            page.add_row(
                self._parts[-1].build_cell("verdict", headline, formula, "headline", len(page.widths)), lines=2
            )
        for sentence in sentences:
            text = sentence[:_MAX_SENTENCE_LENGTH]
            page.add_line(text, "lead", Formula(t'IF({cal.edited},"",{text})'))

    def render(self, sources: Iterable[CurveSource], settings: Mapping[str, str]) -> bytes:
        """Add the record and the sign-off, and return the content of an .xlsx file.

        Parameters
        ----------
        sources : iterable of CurveSource
            Every input file, including those that were rejected. Each is listed once.
        settings : mapping
            The text of each setting that the results depend on, by its label.
        """
        files = {(source.file_name, source.sha256): source for source in sources}
        self._add_edit_flag()
        source = next(iter(files))[0] if len(files) == 1 else f"{len(files):,} files"
        self._add_sign_off(source)
        sheets = [sheet for part in self._parts for sheet in part.sheets]
        self._book.sheets = [self._first_page, *sheets, _build_record(list(files.values()), settings), self._working]
        options = [settings[key] for key in ("model", "weights", "rules") if settings.get(key, "none") != "none"]
        method = settings.get("name") or settings.get("Method") or ", ".join(options)
        for sheet in self._book.sheets:
            sheet.print_source, sheet.print_method = source, method
        return render_workbook(self._book)

    def _add_edit_flag(self) -> None:
        working, top = self._working, self._working.row
        for formula in [Formula(0), *(formula for part in self._parts for formula in part.edit_counts)]:
            working.add_row(Cell("Edited inputs"), Cell(0, formula=formula))
        working.areas["_edit_counts"] = Area(top, 2, working.row - 1, 2)
        working.add_row(Cell("edited"), Cell(False, formula=Formula(t"SUM({cal['_edit_counts']})>0"), name="edited"))

    def _add_sign_off(self, source: str) -> None:
        page, span = self._first_page, len(self._first_page.widths) - 1
        page.add_closing_section("Record and sign-off")
        page.add_row(Cell("Source"), Cell(f"{source}; the sheet Record has checksums and settings", span=span))
        written = f"{self._book.created:%Y-%m-%d %H:%M:%S %z} by lsecal {__version__}"
        page.add_row(Cell("Written"), Cell(written, name="written", span=span))
        status = Formula(t'IF({cal.edited},{_EDITED_ALERT},"As imported")')
        page.add_row(Cell("Inputs"), Cell("As imported", "word", status, "inputs", span), lines=2)
        for role in ("Analyst", "Reviewer"):
            date = [Cell("   Date", "plain"), Cell(None, "signature")]
            page.add_row(Cell(role, "plain"), Cell(None, "signature", span=span - 2), *date, lines=2)


def _build_record(sources: Sequence[CurveSource], settings: Mapping[str, str]) -> Sheet:
    sheet = Sheet("Record", (22, 62, 27))
    fit_to_paper(sheet)
    sheet.add_line("Record", "title")
    sheet.add_section("Settings")
    for label, text in settings.items():
        sheet.add_row(Cell(label), Cell(text, span=2))
    sheet.add_section("Source files")
    sheet.add_table(
        [
            Column("source", "File", [source.file_name for source in sources], style="text"),
            Column("source_hash", "SHA-256", [source.sha256 or "not readable" for source in sources], style="text"),
            Column("columns", "Columns", [source.columns for source in sources], style="text"),
        ]
    )
    return sheet
