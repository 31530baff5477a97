"""Classify the text of a type cell, or a name, as a `SampleType`."""

import re
from collections.abc import Collection, Iterable
from enum import IntEnum, auto
from functools import lru_cache

from lsecal.common.patterns import compile_lazily
from lsecal.core.method.sample_types import SampleType
from lsecal.readers.parsing.keywords import compile_keywords, normalize_words
from lsecal.readers.parsing.numbers import is_missing_value

type CustomTypes = tuple[tuple[str, SampleType], ...]  # the `types` option


class RowType(IntEnum):
    """The group of a curve that a reading belongs to."""

    UNTYPED = auto()
    STANDARD = auto()
    ANCHOR = auto()
    BLANK = auto()
    QC = auto()
    SAMPLE = auto()
    NOT_MEASURED = auto()
    UNRECOGNIZED = auto()


_BLANK_TYPES = (SampleType.ICB, SampleType.CCB, SampleType.METHOD_BLANK, SampleType.CARRYOVER_BLANK)
ROW_TYPES = {
    each: RowType.__members__.get(each.name, RowType.BLANK if each in _BLANK_TYPES else RowType.QC)
    for each in SampleType
}

_QC = r"[lmhd]?qcs?|qk|cq|ccq|crm|(?:qualitats)?kontroll\w*|quality controls?|(?:check|chk)(?: \w+)?"
_SUFFIX = r"(?<!lc )(?<!gc )(?<!icp )(?:{})(?= \d+$|$)"  # as in "W-01 MS"
# Made in a clean matrix, so unlike a matrix spike it has no parent sample.
_LOW_LEVEL_SPIKE = r"(?:mdl|lod|l?loq|mrl) (?:spiked?|spk|rep(?:licate)?)|^mdl(?= \d\d?$|$)"
_LABORATORY_CHECKS = {
    SampleType.CARRYOVER_BLANK: r"carry ?over(?: blank)?|verschleppung",
    SampleType.LCS: r"lcsd?|lfb|lab\w* control\w*(?: sample)?|(?:lab\w* )?(?:spiked?|fortified) blank|blank spike",
    SampleType.METHOD_BLANK: r"(?:method|mdl|prep\w*|procedur\w+|digest\w*|extraction|lab\w* reagent) (?:blank|blk)"
    r"|lrb|mblk|methodenblind\w*|^mb(?= \d+$|$)",
    SampleType.ICB: r"icb|initial cal\w* blank",
    SampleType.CCB: r"ccb|continuing cal\w* blank",
    SampleType.ICV: r"icv|initial cal\w* verification",
    SampleType.CCV: r"ccv|continuing cal\w*(?: verification)?",
}
# The first match applies: a "calibration blank" is a blank, and a "QC sample" a QC.
_KEYWORDS = {
    SampleType.NOT_MEASURED: r"wash|rinse|solvent|double ?blank|sst|(?:system )?suitability|conditioning|tune|spul\w*"
    r"|lavage|rincage|lavado",
    **_LABORATORY_CHECKS,
    SampleType.BLANK: r"blanks?|\w*blk|blanc[os]*|blind\w*|leer\w*|nullprobe|zero|cero|^b$|ntc",
    SampleType.ANCHOR: r"anchor|anker\w*|ancrage|ancla\w*",
    SampleType.CHECK_STANDARD: r"(?:check|chk|kontroll) ?(?:std|standard)|(?:std|standard) check",
    SampleType.QC: rf"{_QC}|{_LOW_LEVEL_SPIKE}|control(?:e|es|s)?|ctrl|validation|verification|^q$",
    SampleType.STANDARD: r"standards?|(?:cal)?stds?|cal|calib\w*|kal|kalib\w*|eich\w*|etalon\w*|gamme|patron(?:es)?"
    r"|estandar(?:es)?",
    SampleType.MSD: _SUFFIX.format(r"msd|lfmd|(?:matrix )?(?:spiked?|spk|ms) dup\w*"),
    SampleType.MS: _SUFFIX.format("ms|lfm") + r"|(?:matrix )?spiked?|spk",
    SampleType.DUPLICATE: _SUFFIX.format(r"dup|dupl|duplicate|duplikat|duplicado"),
    SampleType.SAMPLE: r"samples?|sa?mpl?|spl|unknowns?|unkn?|analyte|patient|specimen|\w*proben?|unbekannte?"
    r"|echantillons?|ech|inconnue?s?|muestras?|desconocid[oa]s?|problema|^u$",
}
_PATTERNS = {sample_type: compile_keywords(keywords) for sample_type, keywords in _KEYWORDS.items()}
_CHECKS = "|".join(_LABORATORY_CHECKS.values())
_CHECK_NAME = compile_lazily(rf"(?:{_CHECKS})(?: \w{{1,3}})*")
_QC_NAME = compile_lazily(rf"(?:(?:low|mid|medium|high|lloq|uloq) )?(?:{_QC}|{_CHECKS})\b")
_PARENT_SUFFIX = compile_lazily(
    r"[\s_+(-]*(?:matrix )?(?:(?:spiked?|spk|ms)[ _-]?dup\w*|msd?|lfmd?|spiked?|spk|dup\w*)[\s_-]*\d*\)?$",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def classify_sample_type(text: str, custom_types: CustomTypes = ()) -> SampleType | None:
    """Return the type that a type cell or a name denotes, or None. `custom_types` take precedence."""
    words = normalize_words(text)
    matches = (sample_type for sample_type, pattern in _PATTERNS.items() if pattern.search(words))
    return find_custom_type(text, custom_types) or next(matches, None)


def find_custom_type(text: str, custom_types: CustomTypes) -> SampleType | None:
    """Return the type of the longest custom keyword that `text` starts with, or None."""
    if not custom_types:
        return None
    words = normalize_words(text) + " "
    matches = [
        (len(keyword), sample_type)
        for keyword, sample_type in custom_types
        if text == keyword or (words.strip() and words.startswith(normalize_words(keyword) + " "))
    ]
    return max(matches)[1] if matches else None


def classify_row_type(text: str, custom_types: CustomTypes = ()) -> RowType:
    """Return the group of the type that `text` denotes."""
    if sample_type := classify_sample_type(text, custom_types):
        return ROW_TYPES[sample_type]
    return RowType.UNTYPED if is_missing_value(text) else RowType.UNRECOGNIZED


def classify_type_cells(texts: Iterable[str], custom_types: CustomTypes = ()) -> dict[str, SampleType | None]:
    """Classify the cells of a type column. "S" denotes whichever of standard and sample is otherwise absent."""
    types = {text: classify_sample_type(text, custom_types) for text in texts}
    absent = {SampleType.STANDARD, SampleType.SAMPLE} - set(types.values())
    abbreviations = [text for text in ("S", "s") if text in types and types[text] is None]
    return types | dict.fromkeys(abbreviations, absent.pop()) if len(absent) == 1 else types


def is_qc_name(name: str) -> bool:
    """Return whether `name` starts with a keyword that no standard's name has, such as "QC" or "CCB"."""
    return _QC_NAME.match(normalize_words(name)) is not None


def is_laboratory_check_name(name: str) -> bool:
    """Return whether `name` is only a keyword such as "CCB" or "Method blank", with any number."""
    return _CHECK_NAME.fullmatch(normalize_words(name)) is not None


def refine_sample_type(sample_type: SampleType, name: str, has_nominal: bool, custom_types: CustomTypes) -> SampleType:
    """Return the specific type that `name` denotes for a generic QC or blank, such as CCV for "CCV 1"."""
    named = classify_sample_type(name, custom_types)
    if named is None or ROW_TYPES[named] is not ROW_TYPES[sample_type]:
        return sample_type
    return sample_type if named is SampleType.DUPLICATE and has_nominal else named


def find_parent(name: str, sample_names: Collection[str]) -> str:
    """Return "W-01" for "W-01 MS" or "W-01 DUP" if it is among `sample_names`, otherwise ""."""
    parent = _PARENT_SUFFIX.sub("", name[:200])
    return parent if parent != name and parent in sample_names else ""
