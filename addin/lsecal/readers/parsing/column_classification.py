"""Classify a column by its heading, in English, German, French or Spanish."""

import re
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import lru_cache

from lsecal.common.patterns import compile_lazily
from lsecal.readers.parsing.attributes import Attribute, classify_attribute
from lsecal.readers.parsing.keywords import compile_keywords, normalize_words
from lsecal.readers.parsing.units import CONCENTRATION_UNIT, is_unit


class Role(Enum):
    X = auto()
    Y = auto()
    ISTD = auto()
    NAME = auto()
    TYPE = auto()
    ANALYTE = auto()
    DILUTION = auto()
    EXCLUDE = auto()
    INCLUDE = auto()
    REASON = auto()
    UNIT = auto()
    ROW_NUMBER = auto()
    METADATA = auto()  # x or y only if the user names it
    INCIDENTAL = auto()  # x or y only if the table has no other candidate
    UNKNOWN = auto()


@dataclass(frozen=True)
class Heading:
    text: str
    role: Role
    rank: int = 0  # among columns of one role, the lowest is preferred
    unit: str = ""
    bare_text: str = ""  # the text without the unit
    measure: str = ""  # such as "area"
    subject: str = ""  # the remaining words: "cu" for "Cu peak area 2"
    attribute: Attribute | None = None

    @property
    def is_axis(self) -> bool:
        return self.role is Role.Y or (self.role is Role.X and self.rank != XRank.LEVEL)

    @property
    def is_concentration(self) -> bool:
        return self.role is Role.X and self.rank not in (XRank.PLAIN, XRank.LEVEL)


YRank = IntEnum("YRank", "RATIO SIGNAL HEIGHT GENERIC MEAN", start=0)
XRank = IntEnum("XRank", "NOMINAL CONCENTRATION PLAIN UNIT_ONLY LEVEL", start=0)
QUANTITY_RANK = 1  # of an incidental column that is a mass or a volume

_ADDED = r"added|additions?|zugabe|zuge(?:setzt|geben)\w*|aufstockung|ajout\w*|anadid[oa]|adicion\w*|agregad[oa]"
_NOMINAL = compile_keywords(
    rf"nominal\w*|nom|expected|exp|known|actual|true(?= )|theor\w*|specified|target|soll\w*|teoric[oa]|{_ADDED}"
)
_CONCENTRATION = compile_keywords(
    r"(?:std|cal)?con[cz]|concn|concs|\w*[ck]on[cz]entra[tc]ion\w*|kon[cz]|amount|amt|menge|\w*gehalt|teneur|quantite|quantity"
    r"|cantidad|contenido|dose|dosis|molarity"
)
_LEVEL = compile_keywords(r"(?:cal\w* )?(?:level|niveau|nivel|stufe|standards?|std|calibrator|etalon|patron|estandar)")
_CALCULATED = compile_keywords(
    r"calc|calcd|\w*calcul\w*|computed|found|measured|observed|berechnet\w*|gefunden\w*|gemessen\w*|trouvee?|stock"
    r"|encontrad[oa]|sample amount"
)
_MEASURES = {
    "ratio": compile_keywords(r"ratio|\w*verhaltnis|rapport|relacion|cociente"),
    "area": compile_keywords(r"(?:peak|is|istd)?areas?|(?:peak)?flae?che|aire|surface|auc"),
    "height": compile_keywords(r"(?:peak)?height|(?:peak)?hoe?he|hauteur|altura"),
    "absorbance": compile_keywords(
        r"abs|absorban\w+|absor[pbc]\w+|extin[ck]\w+|ext|od|optical density|densi\w+ opti\w+|a(?= \d{3})"
    ),
    "signal": compile_keywords(
        r"respon[sc]es?|resp|reponse|respuesta|\w*signal|senal|antwort|intensi\w+|counts|cps|fluores\w+|lumines\w+"
        r"|emission|r[fl]u|mfi"
    ),
    "y": compile_keywords(r"^y(?= \d$| 1[0-2]$|$)"),
}
_GENERIC_RESPONSE = compile_keywords(
    r"readings?|measurements?|measured|values?|mess(?:ung|wert)e?|wert|mesure|valeur|lect(?:ure|ura)"
    r"|medi(?:da|cion)|valor"
)
_MEAN = compile_keywords(r"mean|average|avg|mittel\w*|mw|moyenne|media|promedio")
_REPEAT = r"rep|repl\w*|repe\w*|run|trial|inj|inje[ck]\w+|read|wiederholung|wdh|versuch|essai|ensayo|dup\w*"
_SMALL_ORDINAL = r"(?:[1-9]|0[1-9]|1[0-2])(?: (?:st|nd|rd|th))?"
_REPLICATE = compile_keywords(rf"(?:{_REPEAT}) (?:\d+|[a-f])|{_SMALL_ORDINAL} (?:{_REPEAT})|^[aer] {_SMALL_ORDINAL}$")
_REPLICATE_NUMBER = compile_keywords(rf"{_SMALL_ORDINAL}|[a-c]|i+")
_STOP_WORDS = compile_keywords(r"peak(?! \d)|analyte(?! \d)|pic|pico|du|de|del|d|la|of|in|std|standard")
_ISTD = (
    r"is(?:td)?area|istd|i s|int(?:ern\w*)? (?:std|standard\w*)|(?:etalon|standard) interne|(?:patron|estandar) interno"
)
_IS = compile_keywords(rf"{_ISTD}|is|ei|pi")
_PER_ISTD = compile_lazily(r"/ ?(?:IS|(?i:istd|int))")

# Patterns for the whole heading; the first match applies.
_FULL_HEADINGS = [
    (
        Role.ROW_NUMBER,
        0,
        r"|(?:(?:lfd|s|sr|row|line|run|seq|inj|injection|obs|point) )?(?:no|nr|n|num|number|numero)|row(?: id)?|line"
        r"|index|idx|i|obs|observation|seq|order|point|punkt|punto|item|zeile|ligne|fila|nummer|unnamed \d+"
        rf"|(?:{_REPEAT})(?: (?:no|nr|n|num|number|numero))?",
    ),
    (
        Role.METADATA,
        0,
        r"(?:std |standardi[sz]ed )?residuals?|fit|fitted(?: y)?|w|s n|(?:peak )?(?:start|end)|peak type",
    ),
    (Role.REASON, 0, r"(?:\w+ )?(?:reason|grund|motif|raison|motivo|razon)(?: .*)?|\w+grund"),
    (Role.EXCLUDE, 0, r"(?:.* )?(?:exclu\w+|excl|omit\w*|ignored?|reject\w*|ausschl\w+|ausgeschlossen)(?: .*)?"),
    (Role.INCLUDE, 0, r"(?:inclu\w+|used?|verwende[nt]|utilise[re]?|usar)(?: record| in \w+| for \w+)?"),
    (
        Role.TYPE,
        0,
        r"(?:sample |proben ?|injection |well )?(?:type|typ|kind|role|art|category|class|task)"
        r"|(?:type d|tipo de) \w+|tipo",
    ),
    (
        Role.ANALYTE,
        0,
        r"(?:analyte?|analito|compound|component|element|elemento|substance|substanz|sustancia|verbindung|komponente"
        r"|compose|composant|compuesto|componente|molecule|chemical"
        r"|parameter|target|peak(?= name))(?: peak)?(?: ?name)?",
    ),
    (Role.UNIT, 0, r"(?:conc\w* |amount )?(?:units?|einheit|unites?|unidad(?:es)?)"),
    (Role.NAME, 0, r"(?:sample|proben?) ?(?:name|bezeichnung)|(?:nom|nombre) (?:de|d) .*"),
    (Role.NAME, 1, r"samples?|probe|echantillon|muestra|(?:sample|proben?|lab|lims) ?(?:id|no|nr|number|nummer|code)"),
    (
        Role.NAME,
        2,
        r"(?:\w+ )?(?:name|label)|nom|nombre|bezeichnung|solution|losung|solucion|disolucion|specimen|sample text",
    ),
    (Role.NAME, 3, r"id|identifier|code|tube|description"),
]
_FULL_HEADING_PATTERNS = [(role, rank, compile_lazily(pattern)) for role, rank, pattern in _FULL_HEADINGS]
_METADATA = compile_keywords(
    r"rr?t|r t|t ?r|ret|rettime|ret?zeit|retenti\w+|retencion|rz|date|datum|fecha|timestamp|vial|position|pos|rack"
    r"|tray|sd|stdev|stddev|rsd|cv|dev|deviation|diff|error|bias|accuracy|recovery|wiederfindung"
    r"|predicted|width|breite|asymmetry|tailing|noise|rausch\w*|bruit|ruido|s n|snr|resolution|plates"
    r"|qualifier|ion ratio|rr?f|response factor|comments?|notes?|remarks?|bemerkung|flags?|status"
    r"|operator|analyst|file|filename|m z|uncertainty|variance"
)
_DILUTION = compile_keywords(r"dil|dilu[tc]ion\w*|verdue?nnung\w*|dil(?:n|fac\w*)|d ?f|vf|multiplier")
_DILUTION_NOUN = compile_lazily(r"(?:vial|well|plate|result|inj\w*) (?:dilution|multiplier)(?: factor)?$")
_QUANTITY = compile_keywords(r"volume?n?|vol|weights?|wt|mass|masse|einwaage|gewicht|poids|peso")
_INCIDENTAL = compile_keywords(
    rf"{_REPEAT}|{_QUANTITY.pattern}|time|^t$|^min(?:utes?)?$|zeit|temps|tiempo|temp\w*|wgt|batch"
    r"|plate|well|day|tag|jour|dia|series?|set|lot|wavelength|wellenlange|channel|result|ergebnis|resulta\w+"
)
_CURVE = compile_keywords(
    r"curve|kurve|courbe|curva|wavelength|wellenlange|channel|isotope|m ?z|transition|[ms]rm|precursor|product ion"
    r"|q [13]|^ion$|^line$|^detector$|^nm$"
)
_GEOMETRIC_UNIT = compile_lazily(r"[(\[](?:sq\.? ?)?(?:[kc]?m|ft|in|ha|acres?)(?:\^?2|²)?[)\]]")  # as in "Area (m²)"
_BOOKKEEPING = compile_keywords(
    rf"{_REPEAT}|reps|results?|ergebnis|resulta\w+|well|^(?:start |clock )?time$|uhrzeit|manual\w*|modified"
)
_FACTOR = compile_lazily(r"fa[ck]t(?:or|eur)\b|\bcorrection\b")
_PEAK_FACTOR = compile_keywords(r"tailing|a?symmetr\w+|capacity|retenti\w+|match")
_DESCRIPTION = compile_lazily(
    r"(?:sample |patient )?(?:ph|age|subject|patient|animal|customer|site|station|location|group|lot|cup|bottle"
    r"|flacon|col|column|cycle|lo[dq]|mdl|spec(?:ification)?(?: \w+)?)"
)
_DESCRIPTIVE_UNIT = compile_lazily(r"[(\[](?:h|hrs?|hours?|d|days?|weeks?|y|years?|k?m|ft|°[CF]|[µμum]S/cm|NTU)[)\]]")
_ELEMENT = compile_lazily(r"(?:\d{1,3} ?)?([A-Z][a-z]?)(?:[ -]?\d{2,3}(?:[.,]\d+)?)?")
_ELEMENT_SYMBOLS = frozenset(
    "Li Be B C N O F Na Mg Al Si P S Cl K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Rb Sr Y Zr Nb Mo Ru Rh Pd Ag "  # noqa: SIM905
    "Cd In Sn Sb Te I Cs Ba La Ce Pr Nd Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Th U".split()
)
_BRACKETS = compile_lazily(r"[(\[]([^()\[\]]*)[)\]]")


def is_counter_heading(heading: str) -> bool:
    """Match "Peak #" and "Std no.", but also "Cell number", so the caller must check the values too."""
    return (
        heading.endswith("#") or re.search(r"\b(?:no|nr|n|num|number|id|well)$", normalize_words(heading)) is not None
    )


def is_curve_heading(heading: str) -> bool:
    return _CURVE.search(normalize_words(heading)) is not None


def is_replicate_heading(heading: str) -> bool:
    return compile_keywords(_REPEAT).search(normalize_words(heading)) is not None


def is_bookkeeping_heading(heading: str) -> bool:
    """Return whether `heading` denotes a result, a replicate count, a position or a time of day."""
    words = normalize_words(heading)
    return bool(_BOOKKEEPING.search(words) or (_CALCULATED.search(words) and not words.startswith("sample amount")))


def is_descriptive_heading(heading: str) -> bool:
    """Return whether `heading` denotes a number that cannot be a factor: an identifier, a duration, a pH and so on."""
    words = normalize_words(heading)
    if len(heading) < 2 or _DILUTION.search(words) or is_factor_heading(heading):
        return False
    return bool(is_counter_heading(heading) or _DESCRIPTION.fullmatch(words) or _DESCRIPTIVE_UNIT.search(heading))


def is_factor_heading(heading: str) -> bool:
    """Return whether `heading` denotes a factor, other than a property of the peak."""
    words = normalize_words(heading)
    return bool(_FACTOR.search(words)) and not _PEAK_FACTOR.search(words)


def is_element_heading(heading: Heading) -> bool:
    """Match an element symbol with any mass number or wavelength, such as "Y", "63Cu" or "Ni 231.604"."""
    match = _ELEMENT.fullmatch(heading.bare_text)
    return match is not None and match[1] in _ELEMENT_SYMBOLS


def is_signal_ratio(heading: Heading) -> bool:
    """Return whether a ratio's heading names a signal or the internal standard, as "Area ratio" does."""
    words = normalize_words(heading.text)
    return any(pattern.search(words) for name, pattern in {**_MEASURES, "istd": _IS}.items() if name != "ratio")


def is_added_amount(heading: str) -> bool:
    return compile_keywords(_ADDED).search(normalize_words(heading)) is not None


@lru_cache(maxsize=4096)
def classify_heading(text: str) -> Heading:
    """Return the role, unit and other parts of a heading."""
    bare_text, unit = _split_unit(text)
    words = normalize_words(bare_text)
    measure = next((name for name, pattern in _MEASURES.items() if pattern.search(words)), "")
    if measure and _PER_ISTD.search(text):
        measure = "ratio"
    if measure in ("area", "height") and _GEOMETRIC_UNIT.search(text):
        measure = ""
    role, rank = _classify_role(text, words, unit, measure)
    attribute = classify_attribute(words)
    if attribute is Attribute.ISTD_AMOUNT:
        role = Role.METADATA
    elif attribute and role in (Role.UNKNOWN, Role.NAME):
        role, rank = Role.INCIDENTAL, 0
    return Heading(text, role, rank, unit, bare_text, measure, _extract_subject(words), attribute)


def _split_unit(text: str) -> tuple[str, str]:
    units = [
        (match, match[1]) for match in _BRACKETS.finditer(text) if is_unit(match[1]) and not _PER_ISTD.search(match[1])
    ]
    units += [(match, match[0].replace("_", "/")) for match in CONCENTRATION_UNIT.finditer(text) if match[0] != "M"]
    if not units:
        return text, ""
    match, unit = units[0]
    return (text[: match.start()] + text[match.end() :]).strip(" /_,()[]"), "" if unit == "-" else unit


def _classify_role(text: str, words: str, unit: str, measure: str) -> tuple[Role, int]:
    has_concentration_unit = CONCENTRATION_UNIT.fullmatch(unit) is not None
    match = next(((role, rank) for role, rank, pattern in _FULL_HEADING_PATTERNS if pattern.fullmatch(words)), None)
    if match and not has_concentration_unit and (words or not unit):
        return match
    is_peak_shape = all(_MEASURES[each].search(words) for each in ("area", "height")) and "/" in text
    is_dilution = _DILUTION_NOUN.search(words) and not measure and not has_concentration_unit
    if is_dilution and not _CONCENTRATION.search(words):
        return Role.DILUTION, 0
    if _METADATA.search(words) or is_peak_shape or (measure in ("area", "height") and "%" in text):
        return Role.METADATA, 0
    if measure != "ratio" and (
        compile_keywords(_ISTD).search(words) or (_IS.search(words) and (measure or "IS" in text))
    ):
        return (Role.METADATA if _CONCENTRATION.search(words) or has_concentration_unit else Role.ISTD), 0
    if _DILUTION.search(words) and not has_concentration_unit and measure in ("", "ratio") and words != "conc dil":
        return (Role.INCIDENTAL if _INCIDENTAL.search(words) else Role.DILUTION), 0
    if _CONCENTRATION.search(words) or (not measure and (has_concentration_unit or words == "c")):
        return _classify_concentration(words)
    if measure or _GENERIC_RESPONSE.search(words) or _REPLICATE.search(words) or re.fullmatch(_SMALL_ORDINAL, words):
        rank = {"ratio": YRank.RATIO, "height": YRank.HEIGHT, "": YRank.GENERIC}.get(measure, YRank.SIGNAL)
        return Role.Y, YRank.MEAN if _MEAN.search(words) else rank
    return _classify_other(words)


def _classify_concentration(words: str) -> tuple[Role, int]:
    if _CALCULATED.search(words) or re.fullmatch(r"results?|ergebnis|mean", words):
        return Role.INCIDENTAL, 0
    if _NOMINAL.search(words) or _LEVEL.search(words):
        return Role.X, XRank.NOMINAL
    is_concentration = _CONCENTRATION.search(words) and not re.search("final|ratio$", words)
    return Role.X, XRank.CONCENTRATION if is_concentration else XRank.UNIT_ONLY


def _classify_other(words: str) -> tuple[Role, int]:
    if _MEAN.fullmatch(words):
        return Role.Y, YRank.MEAN
    if re.fullmatch(r"x(?: \d+| values?)?", words):
        return Role.X, XRank.PLAIN
    if _INCIDENTAL.search(words) or _CALCULATED.search(words):
        return Role.INCIDENTAL, QUANTITY_RANK if _QUANTITY.search(words) else 0
    if _NOMINAL.fullmatch(words) or is_added_amount(words):
        return Role.X, XRank.NOMINAL
    return (Role.X, XRank.LEVEL) if _LEVEL.fullmatch(words) else (Role.UNKNOWN, 0)


def _extract_subject(words: str) -> str:
    remainder = words
    quantities = (*_MEASURES.values(), _GENERIC_RESPONSE, _MEAN, _IS, _CONCENTRATION, _NOMINAL)
    for pattern in (_REPLICATE, _STOP_WORDS, *quantities):
        remainder = pattern.sub("", remainder)
    remainder = " ".join(remainder.split())
    return "" if _REPLICATE_NUMBER.fullmatch(remainder) and (remainder != words or remainder.isdigit()) else remainder
