"""`lsecal fit`: print each curve's results as text, JSON or CSV."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import click

from lsecal.batch.inputs import read_files
from lsecal.batch.runner import CurveFailure, is_large_curve, run_batch
from lsecal.cli.hints import print_uncertainty_hints
from lsecal.cli.options import add_shared_options, build_config, format_cli_option
from lsecal.cli.terminal import exit_on_failure, print_message, track_progress, write_stdout
from lsecal.core.calibration.calibration import Calibration
from lsecal.core.calibration.curve import Curve
from lsecal.core.method.config import MethodConfig
from lsecal.export import csv_format, json_format, text_format
from lsecal.results.outcome import Outcome
from lsecal.results.sources import ReadFailure, build_curve_titles

_MAX_BUFFER_BYTES = 30_000_000
_COPY_BYTES = 1 << 18
_SHARED_RESULTS = ("findings", "rse", "lod", "samples")  # the properties of `Calibration` that every format uses


class _OutputFormat(NamedTuple):
    render_curve: Callable[[Calibration], Iterable[bytes]]
    render_failure: Callable[[Outcome], bytes]
    prefix: bytes = b""
    separator: bytes = b""
    suffix: bytes = b""
    precompute: Sequence[str] = _SHARED_RESULTS


@click.command(short_help="Print the fit, the samples' results and the verdict.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV for a LIMS: a row per sample.")
@click.option("--compare", is_flag=True, help="Compare models and weightings also when there are several curves.")
@add_shared_options
def fit(
    files: tuple[Path, ...], method: Path | None, as_json: bool, as_csv: bool, compare: bool, **options: Any
) -> None:
    """Print the fit, the samples' results and the verdict of each curve in FILE.

    FILE is CSV, text, .xlsx or .xlsm, or - for standard input.
    """
    if as_json and as_csv:
        raise click.UsageError("choose either --json or --csv")
    config = build_config(method, options)
    curves = read_files(files, config)
    compare = compare or len(curves) == 1  # a comparison costs ten more fits per curve
    render: Callable[[Calibration], Iterable[bytes]]
    if as_json:
        render = partial(json_format.render_curve, compare=compare)
        output_format = _OutputFormat(
            render, json_format.render_failure, b'{"curves":[', b",\n", b"]}\n", (*_SHARED_RESULTS, "limits")
        )
    elif as_csv:
        output_format = _OutputFormat(csv_format.render_curve, csv_format.render_failure, csv_format.HEADER)
    else:
        render = partial(_render_text, compare=compare)
        output_format = _OutputFormat(render, text_format.render_failure, separator=b"\n")

    outcomes = _print_curves(curves, config, output_format)
    print_uncertainty_hints(curves, config.input_options)
    for title, outcome in zip(build_curve_titles(curves), outcomes, strict=True):
        if outcome.needs_attention and (len(curves) > 1 or as_json or as_csv):
            print_message(": ".join(filter(None, (title, outcome.verdict, outcome.reason))))
    exit_on_failure(outcomes)


def _render_text(calibration: Calibration, compare: bool) -> Iterable[bytes]:
    return [text_format.render_curve(calibration, compare)]


def _collect_chunks(render: Callable[[Calibration], Iterable[bytes]], calibration: Calibration) -> Iterable[bytes]:
    """A worker process cannot return a generator."""
    return list(render(calibration))


def _print_curves(
    curves: Sequence[Curve | ReadFailure], config: MethodConfig, output_format: _OutputFormat
) -> list[Outcome]:
    """The output is buffered to the end, so that an interrupted batch cannot be mistaken for a shorter one."""
    outcomes: list[Outcome] = []
    is_streamed = any(map(is_large_curve, curves))  # so that no curve's whole output is in memory
    render = output_format.render_curve if is_streamed else partial(_collect_chunks, output_format.render_curve)
    results = run_batch(
        curves, config, render, format_cli_option, parallel=not is_streamed, precompute=output_format.precompute
    )
    with SpooledTemporaryFile(_MAX_BUFFER_BYTES) as buffer, closing(results):
        if is_streamed:
            buffer.rollover()
        for result in track_progress(results, len(curves)):
            if isinstance(result, CurveFailure) and len(curves) == 1:
                raise result.error
            buffer.write(output_format.separator if outcomes else output_format.prefix)
            outcomes.append(result.outcome)
            buffer.writelines(
                [output_format.render_failure(result.outcome)] if isinstance(result, CurveFailure) else result.output
            )
            del result  # freed before the next curve is rendered
        buffer.write(output_format.suffix)
        buffer.seek(0)
        while chunk := buffer.read(_COPY_BYTES):
            write_stdout(chunk)
    return outcomes
