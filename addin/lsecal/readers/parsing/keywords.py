"""Classify the text of cells by keywords in English, German, French and Spanish."""

import re
import unicodedata
from enum import IntEnum, auto
from functools import lru_cache

from lsecal.common.patterns import compile_lazily
from lsecal.readers.parsing.numbers import UNCALCULATED, is_missing_value, is_number, is_off_scale
from lsecal.readers.parsing.units import is_unit, split_quantity

_WORD_BREAK = compile_lazily(
    r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=\D)(?=\d)|(?<=\d)(?=\D)"
)


def normalize_words(text: str) -> str:
    """Return lower-case words without accents or punctuation: "Peak_Fläche2" gives "peak flache 2"."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", text[:200]) if not unicodedata.combining(c))
    return " ".join(_WORD_BREAK.sub(" ", letters).casefold().split())


def compile_keywords(alternatives: str) -> re.Pattern[str]:
    """Return a pattern that matches `alternatives` as whole words."""
    return compile_lazily(rf"\b(?:{alternatives})\b")


class Content(IntEnum):
    MISSING = auto()  # empty, or a marker in place of a value
    NUMBER = auto()  # or an error cell
    MALFORMED_NUMBER = auto()
    UNIT = auto()
    TEXT = auto()


ERROR_CELL = compile_lazily(r"#[A-ZÀ-Ý¡¿][A-ZÀ-Ý/0_]*[!?]?|Err:\d+")
DATE = compile_lazily(r"\d{1,4}([-/.])\d\d?\1\d{2,4}\b.*|\d\d?:\d\d.*|\d\d?[-. ]+[^\W\d]{3}\b.*|[^\W\d]{3}[-. ]\d\d")
_MALFORMED_NUMBER = compile_lazily(r"[OoIl]|[-+~=*(]?[OoIl]?[.,]?\d[\W\d]*(?:[^\W\d]{1,2}[\W\d]*)?")


@lru_cache(maxsize=4096)
def classify_content(text: str) -> Content:
    """Return the kind of value that a cell contains."""
    if is_off_scale(text):  # before ERROR_CELL, which matches "#SAT"
        return Content.MISSING
    if is_number(text) or is_number(split_quantity(text)[0]) or ERROR_CELL.fullmatch(text) or text == UNCALCULATED:
        return Content.NUMBER
    if is_missing_value(text):
        return Content.MISSING
    if is_unit(text) or text[0] + text[-1] in ("()", "[]"):
        return Content.UNIT
    return Content.MALFORMED_NUMBER if _MALFORMED_NUMBER.fullmatch(text) and not DATE.fullmatch(text) else Content.TEXT


_SECTIONS = compile_keywords(
    r"(?:\w+ )?(?:standards|samples|unknowns|qcs|controls|blanks|proben|kontrollen|etalons|echantillons|patrones"
    r"|muestras)"
)
_SUMMARY = compile_lazily(
    r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|somme|suma|mean|average|avg|median|mittel(?:wert)?|moyenne|media"
    r"|promedio|s\.?d\.?|st(?:d|andard)?\.? ?(?:dev(?:iation)?|err(?:or)?)|% ?rsd|rsd|cv|count|standardabweichung"
    r"|[ée]cart.type|slope|(?:y.)?intercept|steigung|(?:y.)?achsenabschnitt|pente|ordonn[ée]e.*|pendiente|ordenada.*"
    r"|r ?(?:²|\^2|.?squared?)|corr(?:elation|\.).*|minimum|maximum|σ|∑"
    r"|(?:calibration|calibrated|linear|working) range|(?:detection|quanti\w+) limit|limit of \w+"
    r"|(?:nachweis|bestimmungs)grenze|l[ií]mite de \w+|bestimmtheitsma\w+)[ :=.%]*(?:\(.*\))?",
    re.IGNORECASE,
)
_FIGURE_OF_MERIT = compile_lazily(r"(?:l?lo[dq]|mdl|r2?|n|rse|range|min|max)[ :=.%]*(?:\(.*\))?", re.IGNORECASE)
_NOTE = compile_keywords(
    r"checked|reviewed|signed|approved|printed|exported|created|operator|analyst|page|end|gepruft|ende|fin"
)


def is_section_title(text: str) -> bool:
    return _SECTIONS.fullmatch(normalize_words(text)) is not None


def is_summary_label(text: str) -> bool:
    is_numbered = text[-1:].isdecimal() and not text.endswith("^2")  # a fast path for most names and all numbers
    return not is_numbered and _SUMMARY.fullmatch(text) is not None


def is_possible_summary_label(text: str) -> bool:
    """Also match labels such as "R2" and "LOQ", which are sample names outside a footer."""
    return is_summary_label(text) or _FIGURE_OF_MERIT.fullmatch(text) is not None


def is_possible_name(text: str) -> bool:
    """Return whether `text`, in a row without a reading, can be a sample name rather than a note."""
    is_note = text.startswith("#") or ":" in text or _NOTE.search(normalize_words(text))
    return any(map(str.isalnum, text)) and not is_note
