"""Interpret the heading of a column of uncertainties."""

import re

from lsecal.common.errors import LseError
from lsecal.common.patterns import compile_lazily
from lsecal.readers.parsing.keywords import compile_keywords, normalize_words

# A bare U is uranium, and "U (µg/L)" its concentration, so the symbol needs a quantity without a slash.
_SYMBOL = compile_lazily(
    r"(?:u ?[(\[]|U\()(?P<bracketed>[^\W\d_][\w .]*)[)\]].*|u_?(?P<axis>[xy])\b.*|u_(?P<suffix>\w+)"
)
_WORD = compile_keywords(r"uncertaint(?:y|ies)|\w*unsicherheit|incertitude|incertidumbre")
_COVERAGE_FACTOR = compile_lazily(r"(?<![^\W_])k ?= ?(\d+(?:[.,]\d+)?)", re.IGNORECASE)
_CONFIDENCE = compile_lazily(r"(?<![\d.,])9[059](?:[.,]\d+)?(?!\d)(?: ?%)?")
_EXPANDED = compile_keywords(r"expanded|erweitert\w*|elargie|expandida|ci")
_RELATIVE = compile_keywords(r"rsd|cv|rel|urel|relativ\w*")
_PERCENT = compile_lazily(r"%|\bper ?cent\b|\bpct\b", re.IGNORECASE)


def parse_uncertain_quantity(heading: str) -> str | None:
    """Return the normalized words of the quantity, as "area" for "u(Area)", or None if `heading` is no uncertainty."""
    if match := _SYMBOL.fullmatch(heading):
        return normalize_words(next(filter(None, match.groups())))
    words = normalize_words(heading.partition("(")[0])
    return " ".join(_WORD.sub("", words).split()) if _WORD.search(words) else None


def parse_uncertainty_scale(heading: str) -> tuple[float, bool]:
    """Return the coverage factor and whether the values are in percent. Raise `LseError` if either is ambiguous."""
    match, words = _COVERAGE_FACTOR.search(heading), normalize_words(heading)
    factor = float(match[1].replace(",", ".")) if match else 1.0
    if factor < 1:
        raise LseError(f"the coverage factor of {heading!r} must be at least 1; got k={factor:g}", value=heading)
    if not match and (_EXPANDED.search(words) or _CONFIDENCE.search(heading)):
        remedy = "add its coverage factor to the heading, as in 'U (k=2)'"
        raise LseError(f"{heading!r} is an expanded uncertainty; {remedy}", value=heading)
    is_percent = _PERCENT.search(_CONFIDENCE.sub("", heading)) is not None
    if _RELATIVE.search(words) and not is_percent:
        remedy = "give it in percent, with % in the heading"
        raise LseError(f"{heading!r} is relative, and may be a fraction or a percentage; {remedy}", value=heading)
    return factor, is_percent
