"""Recognize units in headings, in names and after numbers."""

from lsecal.common.patterns import compile_lazily

_CONCENTRATION = (
    r"(?i:(?:[fpnµμum]?(?:g|mol|eq)|mcg|m?I?U|CFU|copies|cells|Bq) ?[/_ ·] ?(?:100 ?)?(?:[µμumd]?l|k?g|[cd]?m[3³])"
    r"(?:-1|⁻¹)?|pp[mbt]v?)|[fpnµμum]?M"
)
_SIGNAL = (
    r"%|°[CF]|(?i:m?a\.?u\.?|[mµμu]?[VS]|[mµμunp]A|cps|cts|counts?|r[fl]u|ntu|min|sec|nm|[nµμumk]?[gl]|units?|einheit)"
)

CONCENTRATION_UNIT = compile_lazily(rf"(?<![^\W\d_])(?:{_CONCENTRATION})(?![^\W_])")
_WITH_SPECIES = rf"[nµμum]?(?:g|mol|eq) [A-Z][\w-]{{0,7}}/\w{{1,6}}|(?:{_CONCENTRATION}) as [A-Z][\w-]{{0,7}}"  # mg N/L
_UNIT = compile_lazily(
    rf"{_CONCENTRATION}|{_WITH_SPECIES}|(?:{_SIGNAL})(?: ?[*·. ] ?(?:{_SIGNAL}))?|[^\W\d]{{1,6}}/\w{{1,6}}|%.{{1,6}}|-"
)
_QUANTITY = compile_lazily(rf"([-+−]?[\d.,]*\d) ?({_CONCENTRATION}|%|m?AU|mV|cps|[µμmk]?g|[µμm][lL]|L)")
# File names cannot contain "/" and often avoid ".", so names have "0p5ppm" and "250µgmL".
_COMPACT_UNIT = r"(?i:([fpnµμum]?(?:g|mol))[-_ ]?(?:per)?[-_ ]?([µμumd]?l|kg))"
_QUANTITY_IN_LABEL = compile_lazily(
    rf"(?<![\d.,])((?:0_)?\d+(?:[.,p]\d+)*)[ _]?(?:{_COMPACT_UNIT}|({_CONCENTRATION}|%))(?![^\W_])"
)


def is_unit(text: str) -> bool:
    """Return whether `text` is a unit, with or without brackets."""
    return _UNIT.fullmatch(text.strip("()[] ")) is not None


def split_quantity(text: str) -> tuple[str, str]:
    """Return the number and the unit of text such as "0.5 ppm", otherwise `text` and ""."""
    match = _QUANTITY.fullmatch(text)
    return (match[1], match[2]) if match else (text, "")


def find_quantity(label: str) -> str:
    """Return "0.5 ppm" for "standard 0.5 ppm", or "" unless `label` contains exactly one concentration."""
    quantities = _QUANTITY_IN_LABEL.findall(label)
    if len(quantities) != 1:
        return ""
    number, amount_unit, volume_unit, unit = quantities[0]
    return f"{number.replace('p', '.')} {unit or f'{amount_unit}/{volume_unit}'}"


def remove_quantities(label: str) -> str:
    """Return `label` without the concentrations that it contains."""
    return _QUANTITY_IN_LABEL.sub(" ", label)


def normalize_unit(unit: str) -> str:
    """Return a canonical spelling, for comparison."""
    return "%" if unit.startswith("%") else unit.casefold().replace("μ", "u").replace(" ", "")
