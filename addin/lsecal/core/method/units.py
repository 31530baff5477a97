"""Units of amount and concentration, as laboratories write them.

A unit keeps its numerator and denominator apart, because mg/kg and mL/L are both dimensionless but not convertible.
"""

import re
import unicodedata
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from lsecal.common.patterns import compile_lazily

MASS, VOLUME, LABEL_CLAIM = "mass", "volume", "% label claim"


class Unit(NamedTuple):
    """`scale` converts to the base units, such as g and L. An absent dimension is ""."""

    scale: Fraction
    numerator: str
    denominator: str = ""


_PREFIX_EXPONENTS = {"": 0, "k": 3, "d": -1, "c": -2, "m": -3, "u": -6, "mc": -6, "n": -9, "p": -12, "f": -15}
_BASES = {"g": MASS, "l": VOLUME, "mol": "moles", "eq": "equivalents", "iu": "IU", "u": "U", "bq": "Bq"}
_AMOUNTS = {
    prefix + symbol: Unit(Fraction(10) ** exponent, dimension)
    for symbol, dimension in _BASES.items()
    for prefix, exponent in _PREFIX_EXPONENTS.items()
}
_AMOUNTS |= {"m3": Unit(Fraction(1000), VOLUME), "dm3": _AMOUNTS["l"], "cm3": _AMOUNTS["ml"]}
_AMOUNTS |= {count: Unit(Fraction(1), count) for count in ("cfu", "copies", "cells")}
_PARTS_PER = {"ppm": Fraction(1, 10**6), "ppb": Fraction(1, 10**9), "%": Fraction(1, 100)}
_PERCENTAGES = {"%w/w": "g/100g", "%m/m": "g/100g", "%w/v": "g/100ml", "%m/v": "g/100ml", "%v/v": "ml/100ml"}
_DRY_BASIS = compile_lazily(r"[ ,(]+(?:dry(?: weight| wt\.?| matter| basis)?|dw|dm)\)?$", re.IGNORECASE)
_WET_BASIS = compile_lazily(
    r"[ ,(]+(?:(?:wet|fresh)(?: weight| wt\.?| basis)?|ww|fw|as received|as is)\)?$", re.IGNORECASE
)
_SPECIES = compile_lazily(r"(?:(?<=g)|(?<=mol)|(?<=eq)) ([A-Z][\w-]*)(?= ?/)| as ([A-Z][\w-]*)")  # mg N/L, or mg/L as N
_PER_DOSAGE_UNIT = compile_lazily(r"/(?:tablet|capsule|unit|dose|sample|serving)$")
_LABEL_CLAIM = compile_lazily(r"% ?(?:of )?(?:label(?: claim)?|lc)", re.IGNORECASE)
_QUANTITY = compile_lazily(r"\s*(\d+\.?\d*|\.\d+)\s*(\D.*)")


@lru_cache(maxsize=256)
def parse_unit(text: str, is_solution: bool = True) -> Unit | None:
    """Return the unit that `text` spells, or None. In a solution ppm is mg/L and % is w/v; otherwise both are w/w."""
    text = _SPECIES.sub("", _WET_BASIS.sub("", _DRY_BASIS.sub("", text.strip())))
    text = unicodedata.normalize("NFKC", text).replace("μ", "u").replace("−", "-")
    if re.fullmatch(r"[fpnum]?M", text):
        text = f"{text[:-1]}mol/l"
    if re.match(r"M[a-zB]|MIU", text):  # the prefix is mega, unlike in an upper-case MG/L
        return None
    text = re.sub(r"^(\w+)[ ·.](\w+)-1$", r"\1/\2", text.casefold())
    text = _PER_DOSAGE_UNIT.sub("", re.sub(r"[\s()]", "", text))
    if text in _PARTS_PER:
        return Unit(_PARTS_PER[text] * 1000, MASS, VOLUME) if is_solution else Unit(_PARTS_PER[text], MASS, MASS)
    match = re.fullmatch(r"([a-z]+3?)(?:/([1-9]\d{0,5})?([a-z]+3?))?", _PERCENTAGES.get(text, text))
    if not match or (amount := _AMOUNTS.get(match[1])) is None:
        return None
    if match[3] is None:
        return amount
    basis = _AMOUNTS.get(match[3])
    return basis and Unit(amount.scale / (int(match[2] or 1) * basis.scale), amount.numerator, basis.numerator)


def parse_quantity(text: str) -> Unit | None:
    """Return a positive quantity such as "50 mg" as a unit of that size, or None."""
    match = _QUANTITY.fullmatch(text)
    unit = parse_unit(match[2]) if match else None
    if not (match and unit and Fraction(match[1])):
        return None
    return unit._replace(scale=unit.scale * Fraction(match[1]))


def is_label_claim(text: str | None) -> bool:
    return _LABEL_CLAIM.fullmatch((text or "").strip()) is not None


def find_species(text: str) -> str:
    """Return "N" for "mg N/L" or "mg/L as N", or "" if the unit names no species."""
    match = _SPECIES.search(text)
    return unicodedata.normalize("NFKC", match[1] or match[2]) if match else ""


def is_wet_basis(text: str | None) -> bool:
    return _WET_BASIS.search((text or "").strip()) is not None


def is_dry_basis(text: str | None) -> bool:
    return _DRY_BASIS.search((text or "").strip()) is not None
