"""Read the input files of a batch."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lsecal.common import size_limits
from lsecal.common.errors import LseError
from lsecal.common.patterns import compile_lazily
from lsecal.core.calibration.curve import Curve
from lsecal.core.method.config import MethodConfig
from lsecal.readers.analytes import find_missing_analytes
from lsecal.readers.parsing.dates import list_date_candidates
from lsecal.readers.reading import read, read_sheets
from lsecal.results.sources import ReadFailure

_RUN_TITLE = compile_lazily(
    r"(?<![a-z])(?:run|day|batch|plate|lauf|tag|charge|s[eé]rie|jour|d[ií]a|lote)[\s_#-]*\d", re.IGNORECASE
)


def read_files(paths: Sequence[Path], config: MethodConfig, run_sheets: bool = False) -> list[Curve | ReadFailure]:
    """Read each file once, in order.

    Parameters
    ----------
    paths : sequence of Path
        Files with the same name are identified by their paths.
    config : MethodConfig
        Supplies the input options.
    run_sheets : bool
        Whether a workbook may have a sheet per run, titled such as "Day 1" or with a date.

    Returns
    -------
    list of Curve or ReadFailure
        A rejected file gives one `ReadFailure`, and does not stop the others. So does each analyte of the method
        that a file lacks.

    Raises
    ------
    LseError
        If every file is rejected, or the curve count exceeds its limit.
    """
    curves = read_each_file(paths, config, run_sheets)
    if isinstance(curves[0], ReadFailure) and not any(isinstance(curve, Curve) for curve in curves):
        raise curves[0].error
    return curves


def read_each_file(paths: Sequence[Path], config: MethodConfig, run_sheets: bool = False) -> list[Curve | ReadFailure]:
    """Like `read_files`, but return the failures even if every file is rejected."""
    curves: list[Curve | ReadFailure] = []
    name_counts = Counter(path.name for path in set(paths))
    for path in dict.fromkeys(paths):
        name = path.as_posix() if name_counts[path.name] > 1 else path.name
        try:
            file_curves, sheet_errors = _read_file(path, config, run_sheets)
            curves += file_curves if name == path.name else [_rename_source(curve, name) for curve in file_curves]
            curves += [ReadFailure(name, error) for error in sheet_errors]
            curves += [
                ReadFailure(name, e, analyte) for analyte, e in find_missing_analytes(config, file_curves).items()
            ]
        except LseError as error:
            error.__traceback__ = error.__context__ = None  # their frames would keep the file's content in memory
            curves.append(ReadFailure(name, error))
        size_limits.CURVES.check_count(len(curves))
    return curves


def _read_file(path: Path, config: MethodConfig, run_sheets: bool) -> tuple[list[Curve], list[LseError]]:
    """Return the curves, and the error of each run's sheet that is rejected."""
    try:
        return read(path, method=config), []
    except LseError as error:
        titles = error.value if error.parameter == "sheet" and isinstance(error.value, tuple) else ()
        if not (run_sheets and titles and path.is_file()):
            raise
        if not all(map(_is_run_title, titles)):  # they could be analytes, which must not be pooled
            message = t"{error}. If each is a run, title them such as 'Run 1' or with their dates"
            raise LseError(message, value=titles) from None
    curves, errors = [], []
    for title, result in read_sheets(path, config, _is_run_title).items():
        if isinstance(result, LseError):
            errors.append(result)
        else:
            has_several_runs = len({curve.run for curve in result}) > 1
            curves += [replace(curve, run=f"{title} {curve.run}" if has_several_runs else title) for curve in result]
    return curves, errors


def _is_run_title(title: str) -> bool:
    return bool(_RUN_TITLE.search(title) or (not title.isdecimal() and list_date_candidates(title)))


def _rename_source(curve: Curve, file_name: str) -> Curve:
    return replace(curve, source=replace(curve.source, file_name=file_name))
