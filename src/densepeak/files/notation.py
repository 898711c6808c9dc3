"""How numbers and missing values are spelled in cells."""

import re

_MISSING_WORDS = ("NA", "N/A", "NaN", "NULL", "None", "<NA>", "#N/A", "?", "-", ".", "\\N", "")
MISSING = frozenset(
    spelling for word in _MISSING_WORDS for spelling in (word, word.lower(), word.upper())
)

GROUP_SPACES = " \u00a0\u202f'\u2019"
MINUS = "\u2212"
EXACT = 2**53  # whole numbers from here on lose digits in a float64
CODE_DIGITS = 16  # a float64 does not hold every whole number this long
# A number that can be no code: it has no symbol, and if it is whole, no leading zero.
PLAIN = rf" *-?(?:\d*[.,]\d+(?:[eE][-+]?\d+)?|0|[1-9]\d{{0,{CODE_DIGITS - 2}}}(?:[eE][-+]?\d+)?) *"


def number_pattern(decimal: str) -> str:
    """A regular expression for numbers with this decimal mark, and any grouping of thousands."""
    mark = re.escape(decimal)
    group = re.escape(other_mark(decimal) + GROUP_SPACES)
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)"
    fraction = rf"{mark}\d*" if decimal == "." else rf"{mark}\d+"
    digits = rf"(?:{whole}(?:{fraction})?|{mark}\d+)(?:[eE][+-]?\d+)?"
    return rf"[+\-{MINUS}]?(?:{digits}|(?i:inf|infinity))"


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}")
SYMBOL = r"%|[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
# Amounts: $5, (5), 5-, <5, 5%, 5 kg; not 5th or 5 May. They show that a column holds numbers.
_AMOUNT = re.compile(
    rf"(?:[-(<>~\s]|{SYMBOL})*(?:{_NUMBER.pattern})(?!(?:st|nd|rd|th|\s[A-Z][a-z]{{2,}})$)"
    rf"(?:[-)]|\s?(?:{SYMBOL})\)?|\s?°[CF]?|\s?[a-zµ]{{2,3}}|\s[\w/]{{1,4}}(?<!\d))?"
)
SHEET_ERRORS = frozenset({"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"})
YES_OR_NO = {"yes": "1", "no": "0", "true": "1", "false": "0"}


def is_number(cell: str) -> bool:
    """Whether a trimmed cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_amount(cell: str) -> bool:
    """Whether a trimmed cell is a number, perhaps with a unit or a sign of some other kind."""
    return _AMOUNT.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a trimmed cell is neither a number nor missing."""
    return cell not in MISSING and not is_number(cell)
