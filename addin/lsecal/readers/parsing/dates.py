"""Parse the dates of a set of runs. All dates together decide the order of day and month."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from lsecal.common.errors import LseError, OptionName
from lsecal.common.patterns import compile_lazily

_EXCEL_EPOCH = datetime(1899, 12, 30)
_SERIAL_NUMBER = compile_lazily(r"[3-6]\d{4}(?:\.\d+)?")  # Excel's day count, from 1982 to 2091
_COMPACT_DATE = compile_lazily(r"(\d\d)(\d\d)(\d\d|\d{4})")  # a date only if the order is given
_TIME = compile_lazily(
    r"(?:t|\b)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\b\.?)?\s*(?:z\b|utc|gmt|uhr)?\s*(?:[+-]\d\d:?\d\d$)?"
)
_TOKEN = compile_lazily(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)")
_IGNORED_WORD = compile_lazily(r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|de|of|at")
_MONTH_NAMES = (  # English, German, French and Spanish; any prefix of three or more letters stands for the name
    "january januar janner janvier enero",
    "february februar fevrier febrero",
    "march marz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august aout agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember decembre diciembre",
)
_ORDERS = ("dmy", "mdy", "ymd")
_CENTURY_PIVOT = 70  # a two-digit year below this is in the 2000s


def parse_dates(texts: Sequence[str], order: str | None = None) -> list[datetime]:
    """Parse dates, each with an optional time. A time zone is ignored.

    Parameters
    ----------
    texts : sequence of str
        Such as "2026-11-03", "3.11.26", "11/03/2026 2:05 PM", "3 Nov 2026" or Excel's serial number.
    order : {"dmy", "mdy", "ymd"}, optional
        The order of the numbers in a date that permits several.

    Returns
    -------
    list of datetime

    Raises
    ------
    LseError
        If a text is not a date, or the dates together permit no order or several that give different results.
    """
    candidates = [list_date_candidates(text, order) for text in texts]
    for text, by_order in zip(texts, candidates, strict=True):
        if not by_order and not order and _COMPACT_DATE.fullmatch(text.strip()):
            remedy = t"set {OptionName('date_order')} to ymd, dmy or mdy"
            raise LseError(t"the order of year, month and day in the date {text!r} is unknown; {remedy}", value=text)
        if not by_order:
            raise LseError(f"{text!r} is not a date with a year, month and day, such as 2026-11-03", value=text)
    orders = [each for each in ([order] if order else _ORDERS) if all(each in by_order for by_order in candidates)]
    if not orders:
        first = order or min(map(list, candidates), key=len)[0]
        text = next(text for text, by_order in zip(texts, candidates, strict=True) if first not in by_order)
        cause = t"{OptionName('date_order', order)}" if order else t"the order of day and month in the other dates"
        raise LseError(t"the date {text!r} contradicts {cause}", value=text)
    for text, by_order in zip(texts, candidates, strict=True) if len(orders) > 1 else ():
        if other := next((each for each in orders if by_order[each] != by_order[orders[0]]), None):
            meanings = " or ".join(f"{by_order[each].day} {by_order[each]:%B %Y}" for each in (orders[0], other))
            remedy = t"set {OptionName('date_order', orders[0])} or {OptionName('date_order', other)}"
            raise LseError(t"the order of day and month is ambiguous: {text!r} is {meanings}; {remedy}", value=text)
    return [by_order[orders[0]] for by_order in candidates]


def list_date_candidates(text: str, order: str | None = None) -> dict[str, datetime]:
    """Return the meaning of `text` under each order that gives one. An unambiguous date has it under every order."""
    text = text.strip()
    with suppress(ValueError):
        return dict.fromkeys(_ORDERS, datetime.fromisoformat(text).replace(tzinfo=None))
    if order and (match := _COMPACT_DATE.fullmatch(text)):
        text = "-".join(match.groups())
    if _SERIAL_NUMBER.fullmatch(text):
        return dict.fromkeys(_ORDERS, _EXCEL_EPOCH + timedelta(seconds=round(float(text) * 86400)))
    text = "".join(char for char in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(char))
    time = (0, 0, 0)
    if match := _TIME.search(text):
        hour = int(match[1]) % 12 + 12 * (match[4] == "p") if match[4] else int(match[1])
        time, text = (hour, int(match[2]), int(match[3] or 0)), f"{text[: match.start()]} {text[match.end() :]}"
    fields = [number or word for number, word in _TOKEN.findall(text) if not _IGNORED_WORD.fullmatch(word)]
    if len(fields) != 3:
        return {}
    dates = {each: date for each in _ORDERS if (date := _build_date(dict(zip(each, fields, strict=True)), time))}
    if len(fields[0]) == 4 or not all(map(str.isdigit, fields)):  # the year comes first, or the month is named
        return dict.fromkeys(_ORDERS, dates.get(order or "") or next(iter(dates.values()))) if dates else {}
    if order:
        return dates
    # Without further evidence, dots mean day first, and only hyphens can mean a two-digit year first.
    usual_orders = ["dmy"] if text.count(".") >= 2 else _ORDERS if "-" in text else ["dmy", "mdy"]
    return {each: dates[each] for each in usual_orders if each in dates} or dates


def _build_date(fields: dict[str, str], time: tuple[int, int, int]) -> datetime | None:
    year, month, day = fields["y"], fields["m"], fields["d"]
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        century = 0 if len(year) == 4 else 2000 if int(year) < _CENTURY_PIVOT else 1900
        return datetime(century + int(year), _parse_month(month), int(day), *time)
    except ValueError, OverflowError:
        return None


def _parse_month(text: str) -> int:
    if text.isdigit():
        return int(text)
    months = [number for number, names in enumerate(_MONTH_NAMES, 1) if len(text) > 2 and f" {text}" in f" {names}"]
    return months[0] if len(months) == 1 else 0
