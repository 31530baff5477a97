"""The command line, including process start-up."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from openpyxl import Workbook, load_workbook

from lsecal.common import size_limits
from lsecal.excel.addin import ribbon
from lsecal.readers.example import EXAMPLE_CSV
from tests.benchmarks.timing import Row, measure_growth, measure_speed_ratio
from tests.cli.runs import LEVELS, LSECAL, measure_peak_memory, write_batch
from tests.support import SHARED, skip_missing_dependency

INTERFACE = "command line"


@contextmanager
def _create_temporary_directory():
    with TemporaryDirectory() as directory:
        yield Path(directory)


def _run_command(*command):
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def _run_cli(*arguments):
    _run_command(*LSECAL, *arguments)


def _prepare_baseline(name, *arguments):
    script = SHARED / "baselines" / name
    if not script.is_file():
        skip_missing_dependency("the baselines are not in ../shared/baselines")
    return partial(_run_command, sys.executable, script, *arguments)


def measure_single_report():
    with _create_temporary_directory() as directory:
        data = directory / "run.csv"
        for workload, text in (
            ("One report, 9 points", EXAMPLE_CSV),
            ("One report, a calibration", "conc,area\n1,104\n2,199\n5,507\n10,1012\n20,1987\n50,5031\n100,9940\n"),
        ):
            data.write_text(text, encoding="utf-8")
            run_lsecal = partial(_run_cli, "report", data, "-o", directory / "ours.xlsx", "--force")
            run_peer = _prepare_baseline("plain_report.py", data, directory / "theirs.xlsx")
            yield measure_speed_ratio(workload, INTERFACE, "plain_report.py", run_lsecal, run_peer, target=3, rounds=7)


def measure_ribbon_reports():
    """The add-in's server is already running, so this is the Python side of a button, without Excel's share."""
    with _create_temporary_directory() as directory:
        for sample_count in (10, 2000):
            data = write_batch(directory / "run.csv", curves=1, samples=sample_count)
            area = (1, 1, [line.split(",") for line in data.read_text(encoding="utf-8").splitlines()], (), (), ())
            run_command = partial(_run_cli, "report", data, "-o", directory / "report.xlsx", "--force")
            for source, action in (
                ("a selection", partial(ribbon.write_selection_reports, [""], "Book", "Run", False, [area])),
                ("a file", partial(ribbon.write_file_reports, [""], [str(data)])),
            ):
                workload, press_button = f"Report of {source}, {sample_count:,} samples", partial(_press_button, action)
                yield measure_speed_ratio(
                    workload, "ribbon", "lsecal report", press_button, run_command, target=None, rounds=3
                )


def _press_button(action):
    message, *paths = action()
    ribbon.delete_files()
    assert (message, len(paths)) == ("", 1)


def measure_batch_fit():
    with _create_temporary_directory() as directory:
        data = write_batch(directory / "run.csv", curves=500, samples=100)
        run_lsecal, run_peer = (
            partial(_run_cli, "fit", data, "--by", "analyte", "--json"),
            _prepare_baseline("plain_batch.py", data),
        )
        yield measure_speed_ratio(
            "500 curves, 50,000 samples", INTERFACE, "plain_batch.py", run_lsecal, run_peer, target=3, rounds=7
        )


def measure_batch_reports():
    with _create_temporary_directory() as directory:
        data = write_batch(directory / "run.csv", curves=100, samples=20)
        reports = directory / "reports"

        def run_lsecal():
            shutil.rmtree(reports, ignore_errors=True)
            _run_cli("report", data, "-o", reports)

        def run_peer():
            for path in reports.glob("analyte*.xlsx"):
                load_workbook(path).save(directory / "copy.xlsx")

        yield measure_speed_ratio("100 workbooks", INTERFACE, "openpyxl, load and save", run_lsecal, run_peer, rounds=2)


def measure_cli_scaling():
    with _create_temporary_directory() as directory:

        def prepare_call(command, curves, samples):
            data = write_batch(directory / f"{curves}-{samples}.csv", curves, samples)
            output = ["-o", directory / f"{curves}-{samples}", "--force"] if command == "report" else [command]
            return partial(_run_cli, "report" if command == "report" else "fit", data, *output)

        measure_cli_growth = partial(
            measure_growth, interface=INTERFACE, rounds=2, memory=lambda call: measure_peak_memory(*call.args)
        )
        yield from measure_cli_growth(
            "Curves as JSON", prepare_call=lambda size: prepare_call("--json", size, 100), size=500
        )
        yield from measure_cli_growth(
            "Samples as CSV", prepare_call=lambda size: prepare_call("--csv", 1, size), size=50_000
        )
        yield from measure_cli_growth("Workbooks", prepare_call=lambda size: prepare_call("report", size, 20), size=20)
        yield from measure_cli_growth(
            "Samples in a workbook", prepare_call=lambda size: prepare_call("report", 1, size), size=990
        )


def measure_memory_at_limits():
    rows, curves = size_limits.ROWS.maximum, size_limits.CURVES.maximum
    with _create_temporary_directory() as directory:
        for workload, write, options in (
            ("1 curve, a million samples", partial(write_batch, curves=1, samples=rows - 8), ["--json"]),
            ("10,000 curves, a million rows", partial(write_batch, curves=curves, samples=92), ["--json"]),
            ("A million standards in ten columns", _write_ten_columns, ["--json"]),
            ("4 analytes across, a million rows", partial(_write_analyte_columns, 4), ["--json"]),
            ("10,000 analytes across", partial(_write_analyte_columns, curves), ["--csv"]),
            ("A million rows in .xlsx", _write_workbook, ["--json"]),
        ):
            megabytes = measure_peak_memory("fit", write(directory / "run"), *options) / 1e6
            yield Row(workload, INTERFACE, "", megabytes, "MB", 1000, at_most=True)


def _generate_points():
    rng = np.random.default_rng(7)
    x = rng.uniform(1, 100, size_limits.ROWS.maximum)
    return zip(x.round(2).tolist(), (50 * x + rng.normal(0, 5, len(x))).round(1).tolist(), strict=True)


def _write_ten_columns(path):
    with path.open("w", encoding="utf-8") as file:
        file.write("Name,Type,Conc,Area,ISTD area,Dilution,RT,Height,Vial,Date\n")
        for i, (x, y) in enumerate(_generate_points()):
            file.write(f"calibrator no. {i:07},Standard,{x},{y},{1000 + i % 7}.5,1,3.412,{y},{i % 96},2026-05-01\n")
    return path


def _write_analyte_columns(analytes, path):
    """Write one column per analyte, with `size_limits.READINGS.maximum` readings in total."""
    rng = np.random.default_rng(7)
    x = np.concatenate([LEVELS, rng.uniform(1, 95, size_limits.READINGS.maximum // analytes - len(LEVELS))])
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(["Conc", *(f"m{number}" for number in range(analytes))]) + "\n")
        for row, readings in enumerate(50 * x[:, None] + rng.normal(0, 1, (len(x), analytes))):
            cells = [f"{x[row]:g}" if row < len(LEVELS) else "", *(f"{item:.1f}" for item in readings)]
            file.write(",".join(cells) + "\n")
    return path


def _write_workbook(path):
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["Name", "Conc", "Area"])
    for i, point in enumerate(_generate_points()):
        sheet.append([f"s{i}", *point])
    book.save(path)
    return path
