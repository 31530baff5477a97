"""Match the names of analytes, which two files may spell differently."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from lsecal.common.patterns import compile_lazily

_ELEMENT = compile_lazily(
    r"(?:(?P<mass>\d+) ?(?:-> ?(?P<product>\d+) ?)?)?(?P<symbol>[A-Z][a-z]?)(?:-\d(?= ))?"
    r"(?:[ -]?(?P<line>\d+(?:\.\d+)?)(?: ?nm)?)? ?(?:\( ?IS(?:TD)? ?\))? ?(?:[\[(] ?(?P<mode>[^\])]*?) ?[\])])?"
)


class Element(NamedTuple):
    """An isotope or an emission line. A part that its name omits is ""."""

    symbol: str
    mass: str  # or the wavelength
    product_mass: str
    mode: str


@lru_cache(maxsize=4096)
def parse_element(name: str) -> Element | None:
    """Return the parts of a name such as "Cu", "63Cu", "Mn 257.610" or "89 -> 105 Y [O2]"."""
    if not (match := _ELEMENT.fullmatch(" ".join(name.split()))):
        return None
    parts = match.groupdict("")
    return Element(parts["symbol"], parts["mass"] or parts["line"], parts["product"], normalize_name(parts["mode"]))


def normalize_name(name: str) -> str:
    """Return a key that ignores letter case, spaces and MassHunter's mark of an internal standard."""
    return "".join(name.split()).casefold().removesuffix("(istd)")


def _is_generalization(general: str, specific: str) -> bool:
    """Return whether `general` is an element's name that agrees with `specific` in every part that it has."""
    first, second = parse_element(general), parse_element(specific)
    return bool(first and second and all(a in ("", b) for a, b in zip(first, second, strict=True)))


def find_analyte(name: str, analytes: Collection[str]) -> str | None:
    """Return the only one of `analytes` that `name` denotes, such as "115 In (ISTD) [He]" for "In"."""
    if name in analytes:
        return name
    matches = [analyte for analyte in analytes if normalize_name(analyte) == normalize_name(name)]
    matches = matches or [analyte for analyte in analytes if _is_generalization(name, analyte)]
    return matches[0] if len(matches) == 1 else None


def match_analytes(analytes: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """Return the most specific of `names` for each analyte that one denotes. "Cu" denotes every isotope of copper."""
    by_key = {normalize_name(name): name for name in names}
    by_symbol: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: -sum(map(bool, parse_element(name) or ()))):
        if element := parse_element(name):
            by_symbol.setdefault(element.symbol, []).append(name)
    matches = {}
    for analyte in analytes:
        candidates = by_symbol.get(element.symbol, []) if (element := parse_element(analyte)) else []
        general_names = (name for name in candidates if _is_generalization(name, analyte))
        if match := by_key.get(normalize_name(analyte)) or next(general_names, None):
            matches[analyte] = match
    return matches
