"""Parse the notations of a dilution."""

import re
from typing import NamedTuple

from lsecal.common.patterns import compile_lazily

_UNDILUTED = compile_lazily(
    r"un-?dil\w*\.?|neat|straight|pure?|puro|no(?: dil\w*\.?)?|unverd\w*\.?|(?:non|sin) dilu\w+", re.I
)
_NOTATIONS = compile_lazily(
    r"1 ?(?:[:/]|in|to|zu) ?(?P<ratio>[\d.,]+)|1 ?\+ ?(?P<parts>[\d.,]+)"
    r"|[x×] ?(?P<prefixed>[\d.,]+)|(?P<suffixed>[\d.,]+)(?: ?[x×]|[- ]?(?:fold|fach))",
    re.IGNORECASE,
)
_MAY_MENTION = compile_lazily(r"dil|verd|d\.?f|[:+/x×]|fold|fach|1 (?:in|to|zu)", re.IGNORECASE)  # a fast filter
_NEGATION = compile_lazily(r"\b(?:no|not|nicht|non|sin|sans|without|ohne|needs?|be) (?:dil|verd)", re.IGNORECASE)
_WORD = r"(?:dil(?:n|ute|ution|ucion|ución)?|verd(?:\w*nnung)?|d\.?f)\.?"
_MENTION = compile_lazily(
    r"\b(?:pre|vor)?(?:diluted|dilu[ée]e?s?|diluid[oa]|verd(?:ü|ue?)nnt)\b"
    rf"|\b{_WORD}(?: ?factor)?[ :=]*(?:of |by )?[x×]? ?(?:1 ?(?:[:/+]|in|to|zu) ?\d|[2-9]|1[.,]?\d)"
    rf"|\d ?(?:[x×]|-? ?fold|-? ?fache?)? {_WORD}(?!\w)"
    r"|(?<![\w:.])(?<!at )1 ?: ?(?:[2-9]|[1-9]\d*[05])(?![\d:]| ?(?:[ap]\.?m|h)\b)",
    re.IGNORECASE,
)


class Dilution(NamedTuple):
    """The factor is the value of `number` plus `offset`."""

    number: str
    offset: int = 0


def split_dilution(text: str) -> Dilution | None:
    """Return the factor of a notation such as "1:10", "1+9", "10x" or "neat". Return None for any other text."""
    if _UNDILUTED.fullmatch(text):
        return Dilution("1")
    match = _NOTATIONS.fullmatch(text)
    return Dilution(match[str(match.lastgroup)], int(match.lastgroup == "parts")) if match else None


def mentions_dilution(text: str, is_comment: bool) -> bool:
    """Return whether free text states a dilution. "10x" or "1+9" alone does so in a comment, but not in a name."""
    if not _MAY_MENTION.search(text) or _NEGATION.search(text := text[:200].replace("_", " ")):
        return False
    if _MENTION.search(text):
        return True
    return is_comment and (dilution := split_dilution(text)) is not None and dilution != Dilution("1")
