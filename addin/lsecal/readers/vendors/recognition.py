"""Recognize each vendor's export from its first rows. Every file is tested, so the readers are not imported here."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from lsecal.common.patterns import compile_lazily
from lsecal.readers.formats.cell_grid import CellGrid

type RowPredicate = Callable[[list[str]], bool]

# As in "63  Cu  [ He ]", "89 -> 105  Y  [ O2 ]" and "72  Ge ( ISTD )  [ No Gas ]".
ISOTOPE_TITLE = compile_lazily(r"(\d+)(?: *-> *(\d+))? +([A-Z][a-z]?) *(\( *ISTD *\))? *\[ *(.*?) *\]")
# Older versions of QuantStudio write a Cyrillic т as a subscript, which an 8-bit encoding replaces with "?".
CYCLE_HEADINGS = ("CT", "Cт", "C?", "Ct", "Cq", "CRT")

_MAX_COLUMN_COUNT = 200
_HEADING_ROW_COUNT = 5
_PREAMBLE_ROW_COUNT = 60


def find_row(grid: CellGrid, is_match: RowPredicate, row_count: int = _HEADING_ROW_COUNT) -> int | None:
    """Return the index of the first of the top `row_count` rows that satisfies `is_match`."""
    rows = grid.text[:row_count, :_MAX_COLUMN_COUNT].tolist()
    return next((index for index, cells in enumerate(rows) if is_match(cells)), None)


def _has_row(grids: Sequence[CellGrid], is_match: RowPredicate, row_count: int = _HEADING_ROW_COUNT) -> bool:
    return any(find_row(grid, is_match, row_count) is not None for grid in grids)


def _has_first_cell(grids: Sequence[CellGrid], *prefixes: str, row_count: int = _HEADING_ROW_COUNT) -> bool:
    return any(cell.startswith(prefixes) for grid in grids for cell in grid.text[:row_count, :1].ravel().tolist())


def is_masshunter_title_row(cells: list[str]) -> bool:
    return any(cell.endswith(" Results") for cell in cells[1:]) and cells[0] in ("", "Sample") and "" in cells


def is_masshunter_heading_row(cells: list[str]) -> bool:
    return not {"Data File", "Acq. Date-Time", "Exp. Conc.", "Final Conc.", "Calc. Conc.", "Resp."}.isdisjoint(
        cells
    ) or ({"Name", "Type"} <= set(cells))


def is_icpms_title_row(cells: list[str]) -> bool:
    return any(cell.endswith("]") and ISOTOPE_TITLE.fullmatch(cell) for cell in cells)


def is_sciex_heading_row(cells: list[str]) -> bool:
    own_headings = {"actual concentration", "calculated concentration", "is area", "is name", "component type", "used"}
    headings = set(map(str.lower, cells))
    return {"component name", "sample name"} <= headings and not own_headings.isdisjoint(headings)


def is_icp_expert_heading_row(cells: list[str]) -> bool:
    return "Solution Label" in cells and "Element" in cells


def is_syngistix_heading_row(cells: list[str]) -> bool:
    return "Sample Id" in cells and not {"Acquisition Time", "QC Status", "Dataset File"}.isdisjoint(cells)


def _is_chromeleon_sequence_row(cells: list[str]) -> bool:
    has_own_heading = not {"Dil. Fact.", "Inj. Date/Time", "Inject Time", "Processing Method"}.isdisjoint(cells)
    return has_own_heading and "Type" in cells and not {"Name", "Injection Name"}.isdisjoint(cells)


def is_chromeleon_heading_row(cells: list[str]) -> bool:
    is_summary = not {"Injection Name", "Sample Name"}.isdisjoint(cells) and "No." in cells
    return is_summary or _is_chromeleon_sequence_row(cells)


def is_quantstudio_heading_row(cells: list[str]) -> bool:
    has_cycles = not set(CYCLE_HEADINGS).isdisjoint(cells)
    has_well = not {"Well", "Well Position"}.isdisjoint(cells)
    return has_well and (has_cycles or _has_task_and_target(cells))


def _has_task_and_target(cells: list[str]) -> bool:
    return "Task" in cells and not {"Target Name", "Target", "Detector Name"}.isdisjoint(cells)


def is_masshunter_quant(grids: Sequence[CellGrid]) -> bool:
    return any(
        find_row(grid, is_masshunter_title_row) is not None and find_row(grid, is_masshunter_heading_row) is not None
        for grid in grids
    ) or _has_first_cell(grids, "Compound Method", row_count=1)


def is_targetlynx(grids: Sequence[CellGrid]) -> bool:
    return _has_first_cell(grids, "Quantify Compound Summary Report", "Quantify Sample Summary Report")


def is_sciex_os(grids: Sequence[CellGrid]) -> bool:
    return _has_row(grids, is_sciex_heading_row)


def is_labsolutions(grids: Sequence[CellGrid]) -> bool:
    openings = {("[Header]", "Application Name"), ("[Header]", "Data File Name"), ("ID#", "Name")}
    return any(not openings.isdisjoint(pairwise(grid.text[:10, :1].ravel().tolist())) for grid in grids)


def is_chromeleon(grids: Sequence[CellGrid]) -> bool:
    if _has_first_cell(grids, "Sequence Details", "Data Vault:", row_count=10):
        return _has_row(grids, is_chromeleon_heading_row, _PREAMBLE_ROW_COUNT)
    # "No." and "Sample Name" also head ordinary tables, which have no row of units and channels below them.
    return any(
        (index := find_row(grid, is_chromeleon_heading_row)) is not None
        and (_is_chromeleon_sequence_row(grid.text[index].tolist()) or count_chromeleon_heading_rows(grid, index) > 2)
        for grid in grids
    )


def count_chromeleon_heading_rows(grid: CellGrid, index: int) -> int:
    """Return the height of the headings that start in row `index`. Only the first has a cell under "No."."""
    headings = grid.text[index].tolist()
    if "No." not in headings:
        return 1
    cells = grid.text[index + 1 : index + 5, headings.index("No.")].tolist()
    return 1 + next((offset for offset, cell in enumerate(cells) if cell.isdecimal()), len(cells))


def is_masshunter_icpms(grids: Sequence[CellGrid]) -> bool:
    return any(
        (index := find_row(grid, is_icpms_title_row)) is not None
        and any(cell.startswith(("CPS", "Conc.")) for cell in grid.text[index + 1 : index + 2].ravel().tolist())
        for grid in grids
    )


def is_icp_expert(grids: Sequence[CellGrid]) -> bool:
    return _has_row(grids, is_icp_expert_heading_row)


def is_syngistix(grids: Sequence[CellGrid]) -> bool:
    return _has_row(grids, is_syngistix_heading_row)


def is_quantstudio(grids: Sequence[CellGrid]) -> bool:
    own_lines = ("* Block Type", "* Chemistry", "* Experiment ", "* Instrument Type", "[Sample Setup]", "[Results]")
    if _has_first_cell(grids, *own_lines, row_count=_PREAMBLE_ROW_COUNT):
        return True
    prefixes = ("Block Type", "Instrument Type", "# Block Type", "# Instrument Type", "# File Name")
    row_count = _PREAMBLE_ROW_COUNT if _has_first_cell(grids, *prefixes, row_count=_PREAMBLE_ROW_COUNT) else 1
    return _has_row(grids, lambda cells: _has_task_and_target(cells) and is_quantstudio_heading_row(cells), row_count)
