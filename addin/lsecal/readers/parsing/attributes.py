"""Recognize the headings of columns that describe a reading: its run, time, preparation and so on."""

from enum import StrEnum, auto

from lsecal.common.patterns import compile_lazily

_NUMBER = r"(?: (?:no|nr|n|num|number|numero|id|name))?"
_MASS = r"weight|wt|wgt|mass|masse|gewicht|poids|peso|masa"
_VOLUME = r"volume?n?|vol"
_SAMPLE = r"sample|smpl?|proben?|initial|aliquot|test portion|specimen|powder|soil|wet"
_OF_SAMPLE = r"(?:of |de |d |de l |de la )?(?:sample|echantillon|muestra|taken|used)"
_ISTD = r"is|i s|istd|int(?:ern\w*)? (?:std|standard\w*)"
_AMOUNT = r"amount|amt|con[cz]\w*|konz\w*|menge|added|mass|weight|quantity"


class Attribute(StrEnum):
    RUN = auto()
    TIMESTAMP = auto()
    WELL = auto()
    PARENT = auto()
    CONDITION = auto()
    ISTD_AMOUNT = auto()
    SAMPLE_WEIGHT = auto()
    WEIGHT = auto()  # of the sample only if its unit is a mass
    SAMPLE_VOLUME = auto()
    FINAL_VOLUME = auto()
    VOLUME = auto()  # final only beside a sample weight
    INJECTION_VOLUME = auto()
    PERCENT_SOLIDS = auto()
    PERCENT_MOISTURE = auto()


_PATTERNS = {
    attribute: compile_lazily(pattern)
    for attribute, pattern in {
        Attribute.RUN: r"(?:(?:analytical|analysis|assay|cal\w*|validation) )?(?:run|batch|plate|day|session|sequence"
        rf"|lauf|messserie|charge|platte|tag|plaque|jour|placa|lote|dia|corrida){_NUMBER}",
        Attribute.TIMESTAMP: r"(?:(?:acq\w*|analy\w+|run|inj\w*|measure\w*|cal\w*|assay|mess) ?)?"
        r"(?:date(?: (?:and )?time)?|datetime|time ?stamp|datum(?: uhrzeit| zeit)?|fecha)"
        r"(?: (?:of |d |de )?(?:acq\w*|anal\w+|run|inj\w*|measure\w*))?|acquired|acq\w* time",
        Attribute.WELL: r"well(?: position| location)?",
        Attribute.PARENT: r"(?:parent|source|original|native|unspiked) sample(?: name| id)?|parent(?: name| id)?"
        r"|(?:spike|duplicate) of",
        Attribute.CONDITION: r"(?:(?:stability|storage|test) )?conditions?|stability|bedingung|condicion",
        Attribute.ISTD_AMOUNT: rf"(?:{_ISTD}) (?:actual |nominal |exp\w* )?(?:{_AMOUNT})"
        rf"|(?:{_AMOUNT}) (?:of )?(?:{_ISTD})",
        Attribute.SAMPLE_WEIGHT: rf"(?:{_SAMPLE}) ?(?:{_MASS})|(?:{_MASS}) {_OF_SAMPLE}|(?:proben)?einwaage"
        r"|prise d essai",
        Attribute.WEIGHT: _MASS,
        Attribute.SAMPLE_VOLUME: rf"(?:{_SAMPLE}) ?(?:{_VOLUME})|(?:{_VOLUME}) (?:{_OF_SAMPLE}|initial|inicial)",
        Attribute.FINAL_VOLUME: r"(?:final|end|extract\w*|digest\w*|flask|make ?up|total|prep\w*|auffull|kolben) ?"
        rf"(?:{_VOLUME})|(?:{_VOLUME}) final",
        Attribute.VOLUME: _VOLUME,
        Attribute.INJECTION_VOLUME: rf"inj\w* ?(?:{_VOLUME})|(?:{_VOLUME}) (?:d |de )?(?:inj|iny)\w*",
        Attribute.PERCENT_SOLIDS: r"(?:percent |pct |total )?solids?|dry (?:matter|solids|residue)"
        r"|trocken(?:substanz|masse|ruckstand)|matiere seche|materia seca",
        Attribute.PERCENT_MOISTURE: r"(?:percent |pct )?moisture(?: content)?|feuchte|humidite|humedad",
    }.items()
}


def classify_attribute(words: str) -> Attribute | None:
    """Return the attribute that a heading denotes, given its normalized words without the unit."""
    return next((attribute for attribute, pattern in _PATTERNS.items() if pattern.fullmatch(words)), None)
