"""The chart that draws each squared residual as a square, on axes in the units of the data.

A report fixes both axes, which makes the squares exactly square. A template has no data from which to fix them, so its
squares are only nearly square; their areas are still in proportion. The geometry is calculated on the scale on which
the axis is linear, and converted for plotting.
"""

from collections.abc import Sequence
from math import ceil, floor, log10

import numpy as np

from lsecal.common.arrays import FloatArray
from lsecal.core.regression.models.model import LINEAR, LOGARITHMIC, Scale
from lsecal.results.chart_series import compute_axis_limits
from lsecal.workbook.charts.points import IN_FIT_MARKER, ChartBuilder, build_axis_warning
from lsecal.workbook.formulas.layout import ValueMap, WorkbookLayout, invert_scale
from lsecal.workbook.formulas.results import IS_IN_FIT, TableBuilder, build_standards_table
from lsecal.workbook.formulas.text import substitute_text
from lsecal.xlsx.cells import Cell, Column
from lsecal.xlsx.charts import SHADE, Axis, Chart, LineStyle, Series
from lsecal.xlsx.formula import ROW_NUMBER, Expression, cal, row
from lsecal.xlsx.styles import CAUTION, INK

MAX_SQUARE_COUNT = 60
_WIDTH, _HEIGHT, _PLOT_AREA = 570.0, 256.5, (0.13, 0.12, 0.84, 0.7)
_ASPECT_RATIO = _HEIGHT * _PLOT_AREA[3] / (_WIDTH * _PLOT_AREA[2])
_MAX_SIDE = 0.25  # of a magnified square, as a fraction of the range of y
_CENTER = 0.5001  # squares extend towards it; offset so that a point at exactly 0.5 does not depend on rounding
_STROKE_COUNT = 20
_OUTLINE = [(0, 0), (0, 1), (1, 1), (1, 0), (0, 0)]
_SHADING = [(stroke % 2, stroke / _STROKE_COUNT) for stroke in range(_STROKE_COUNT + 1)]
_UNSCALED_CAPTION = "Each square's side is a residual."
_MAGNIFIED_CAPTION = "Each square's side is a residual, magnified {} times so that it can be seen."


def build_squares_chart(builder: ChartBuilder) -> tuple[Chart, Cell]:
    """Return the chart and its caption."""
    layout, scales = builder.layout, _get_axis_scales(builder.layout)
    values = layout.compute_values(lambda: _compute_geometry(builder))
    _add_scaling(builder, values)
    _add_squares(builder, values)
    series = [
        _add_path(builder, "shading", _SHADING, values, LineStyle(SHADE, 1.75)),
        _add_path(builder, "outline", _OUTLINE, values, LineStyle(CAUTION, 0.75)),
        _add_fitted_line(builder, values),
        Series("Points", "square_x", "square_y", IN_FIT_MARKER._replace(size=5)),
    ]
    x_axis = Axis(builder.x_axis.title.split("; zero")[0], scales["x"].is_logarithmic, values["x_limits"])
    y_axis = Axis(layout.curve.y_label, scales["y"].is_logarithmic, values["y_limits"])
    warning = build_axis_warning("squares", [(x_axis, cal.square_x), (y_axis, cal.square_y)])
    subset = f"{MAX_SQUARE_COUNT} largest " * (
        layout.standard_row_count > MAX_SQUARE_COUNT and len(layout.y) > MAX_SQUARE_COUNT
    )
    objective = "the sum of area × weight" if layout.has_weights else "the total area"
    title = f"The {subset}squared residuals: the fit minimizes {objective}"
    text = _UNSCALED_CAPTION if values["times"] == 1 else _MAGNIFIED_CAPTION.format(values["times"])
    formula = t"IF({cal.times}>1,{substitute_text(_MAGNIFIED_CAPTION, '{}', cal.times)},{_UNSCALED_CAPTION})"
    chart = Chart(title, x_axis, y_axis, series, _HEIGHT, _WIDTH, plot_area=_PLOT_AREA, warning=warning)
    return chart, builder.build_result(None, text, formula, "note")


def _get_axis_scales(layout: WorkbookLayout) -> dict[str, Scale]:
    return {"x": LOGARITHMIC if layout.model.needs_positive_x else LINEAR, "y": layout.y_scale}


def _compute_limits(values: FloatArray, scale: Scale) -> FloatArray:
    low, high = float(values.min()), float(values.max())
    return np.array(
        [floor(low - 1e-6), ceil(high + 1e-6)] if scale.is_logarithmic else compute_axis_limits(low, high), float
    )


def _compute_geometry(builder: ChartBuilder) -> ValueMap:
    """Return the axis limits, and the cached values of `_add_scaling` and `_add_squares` by name."""
    layout, fit, scales = builder.layout, builder.layout.fit, _get_axis_scales(builder.layout)
    x = scales["x"].to_model(builder.points.x if layout.model.needs_positive_x or layout.x_count > 1 else layout.x[0])[
        fit.used
    ]
    y, residuals = layout.points.y[fit.used], layout.points.residuals[fit.used]
    fitted = y - residuals
    x_span, y_span = (float(np.ptp(values)) or 1.0 for values in (x, np.concatenate([y, fitted])))
    largest = float(np.abs(residuals).max()) / y_span
    max_factor = max(1.0, _MAX_SIDE / largest) if largest else 1.0
    decade = 10 ** int(log10(max_factor))
    factor = decade * max(step for step in (1, 2, 5) if step * decade <= max_factor)
    if layout.standard_row_count > MAX_SQUARE_COUNT:
        ranked = np.sort(np.abs(residuals))[::-1][np.minimum(np.arange(MAX_SQUARE_COUNT), fit.n - 1)]
        indices, is_drawn = (np.abs(residuals) == ranked[:, None]).argmax(axis=1), np.ones(MAX_SQUARE_COUNT, np.bool_)
    else:
        is_drawn = np.pad(layout.in_fit, (0, layout.standard_row_count - len(layout.in_fit)))
        indices = np.where(is_drawn, is_drawn.cumsum() - 1, 0)
    heights = factor * residuals[indices] * is_drawn
    x_limits = _compute_limits(x, scales["x"])
    y_limits = _compute_limits(np.concatenate([y, fitted, fitted + factor * residuals]), scales["y"])
    aspect = float(_ASPECT_RATIO * np.ptp(x_limits) / np.ptp(y_limits))
    return {
        "x_limits": tuple(scales["x"].from_model(x_limits).tolist()),
        "y_limits": tuple(scales["y"].from_model(y_limits).tolist()),
        **{"x_start": float(x.min()), "x_span": x_span, "y_span": y_span, "aspect": aspect},
        **{"room": max_factor, "decade": decade, "times": factor, "place": fit.aligned(x)},
        **{"pick": fit.used[indices] + 1, "corner_x": x[indices], "corner_y": fitted[indices], "height": heights},
        "width": np.abs(heights) * np.where(x[indices] > x.min() + _CENTER * x_span, -aspect, aspect),
        "square_x": scales["x"].from_model(x[indices]),
        "square_y": scales["y"].from_model(y[indices]),
    }


def _add_scaling(builder: ChartBuilder, values: ValueMap) -> None:
    """Residuals are usually too small to see, so they are magnified by 1, 2 or 5 times a power of ten."""
    layout, table = builder.layout, build_standards_table(builder.layout)
    x = t"LOG10({row.plot_x})" if layout.model.needs_positive_x else row.plot_x if layout.x_count > 1 else row.x
    sizes = table.build_result("miss_size", np.abs(builder.points.residuals), t"ABS({row.residual})")
    builder.sheet.add_table([table.build_result("place", values["place"], x), sizes])
    formulas = {
        "x_start": t"MIN({cal.place})",
        "aspect": values["aspect"] or t"{_ASPECT_RATIO}*{cal.x_span}/{cal.y_span}",
        "room": t"IFERROR(MAX(1,{_MAX_SIDE}*{cal.y_span}/MAX({cal.miss_size})),1)",
        "decade": t"10^INT(LOG10({cal.room}))",
        "times": t"{cal.decade}*IF({cal.room}>=5*{cal.decade},5,IF({cal.room}>=2*{cal.decade},2,1))",
    }
    for axis, cells in (("x", [cal.place]), ("y", [cal.uy, cal.fitted])):
        formulas[f"{axis}_span"] = t"IF(MAX({cells})>MIN({cells}),MAX({cells})-MIN({cells}),1)"
    for name, formula in formulas.items():
        builder.add_result(name, values[name], formula)


def _add_squares(builder: ChartBuilder, values: ValueMap) -> None:
    """Add one row per square: each standard in order or, in a long table, the largest residuals."""
    row_count, scales = builder.layout.standard_row_count, _get_axis_scales(builder.layout)
    is_ranked = row_count > MAX_SQUARE_COUNT
    ranked = t"MATCH(LARGE({cal.miss_size},MIN({ROW_NUMBER},{cal.n})),{cal.miss_size},0)"
    formulas: dict[str, Expression] = {
        "pick": ranked if is_ranked else t"IF({IS_IN_FIT},{ROW_NUMBER},MATCH(1,{cal.on},0))",
        "corner_x": t"INDEX({cal.place},{row.pick})",
        "corner_y": t"INDEX({cal.fitted},{row.pick})",
        "height": t"{1 if is_ranked else row.on}*{cal.times}*INDEX({cal.residual},{row.pick})",
        "width": t"ABS({row.height})*IF({row.corner_x}>{cal.x_start}+{_CENTER}*{cal.x_span},-1,1)*{cal.aspect}",
    }
    table = TableBuilder(builder.layout, min(row_count, MAX_SQUARE_COUNT))
    columns = [table.build_result(name, values[name], formula, default=0) for name, formula in formulas.items()]
    for axis, source in (("x", row.corner_x), ("y", t"INDEX({cal.uy},{row.pick})")):
        name, default = f"square_{axis}", int(scales[axis].is_logarithmic)
        columns.append(table.build_result(name, values[name], invert_scale(scales[axis], source), default=default))
    builder.sheet.add_table(columns)


def _add_path(
    builder: ChartBuilder, name: str, vertices: Sequence[tuple[int, float]], values: ValueMap, style: LineStyle
) -> Series:
    """Draw the path through `vertices`, given in unit-square coordinates, in every square."""
    square_count, period = min(builder.layout.standard_row_count, MAX_SQUARE_COUNT), len(vertices) + 1
    indices, square = np.repeat(np.arange(square_count), period), row[f"{name}_of"]
    table, columns = (
        TableBuilder(builder.layout, len(indices)),
        [Column(f"{name}_of", f"{name}_of", (indices + 1).tolist())],
    )
    for axis, extent, coordinates in zip("xy", ("width", "height"), zip(*vertices, strict=True), strict=True):
        fractions, corner, scale = (
            np.tile([*coordinates, 0], square_count),
            f"corner_{axis}",
            _get_axis_scales(builder.layout)[axis],
        )
        formula = t"INDEX({cal[corner]},{square})+{row[f'{name}_{extent}']}*INDEX({cal[extent]},{square})"
        positions = (
            np.empty(0) if values[corner] is None else values[corner][indices] + fractions * values[extent][indices]
        )
        columns.append(Column(f"{name}_{extent}", f"{name}_{extent}", fractions.tolist()))
        columns.append(
            table.build_unguarded(f"{name}_{axis}", scale.from_model(positions), invert_scale(scale, formula), 0)
        )
    builder.add_segments(columns, period)
    return Series(name.capitalize(), f"{name}_x", f"{name}_y", style)


def _add_fitted_line(builder: ChartBuilder, values: ValueMap) -> Series:
    layout, scales = builder.layout, _get_axis_scales(builder.layout)
    fractions, is_logistic = np.linspace(0, 1, 2 if layout.model.is_line else 41), scales["x"] != layout.x_scale
    positions = layout.evaluate(lambda: values["x_start"] + fractions * values["x_span"], np.empty(0))

    def compute_y() -> FloatArray:
        u = 10**positions if is_logistic else positions
        return scales["y"].from_model(u if layout.x_count > 1 else layout.fit.solution.compute_value(u))

    x: Expression = t"{cal.x_start}+{row.line_fraction}*{cal.x_span}"
    y = x if layout.x_count > 1 else builder.curve.build_value(t"10^{x}" if is_logistic else x)
    table, (log_x, log_y) = (
        TableBuilder(layout, len(fractions)),
        (int(scale.is_logarithmic) for scale in scales.values()),
    )
    columns = [
        Column("line_fraction", "line_fraction", fractions.tolist()),
        table.build_result("line_x", scales["x"].from_model(positions), invert_scale(scales["x"], x), default=log_x),
        table.build_result("line_y", compute_y, invert_scale(scales["y"], y), default=log_y),
    ]
    builder.sheet.add_table(columns)
    return Series("Fit", "line_x", "line_y", LineStyle(INK, 1.25))
