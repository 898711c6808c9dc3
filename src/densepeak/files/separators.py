"""Finding what separates the cells of a text table."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute

from densepeak.files.layout import SAMPLE_COLUMNS
from densepeak.files.lines import SAMPLE_CHARACTERS, WHITESPACE, top_rows
from densepeak.files.notation import is_number
from densepeak.files.spelling import trimmed

_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)


def find_separator(text: str, decimal: str | None) -> str:
    """The separator that best cuts the top of the file into even rows of numbers."""
    top = text[:SAMPLE_CHARACTERS]
    present = [s for s in _SEPARATORS if s != decimal and (s in top or s == WHITESPACE)]
    if len(present) == 2 and " " not in top and "\t" not in top:  # spaces cut nothing
        return present[0]
    merits = {separator: _merit(text, separator) for separator in present}
    best = max(present, key=merits.__getitem__)
    if merits[best].even or (merits[best].digits and best != WHITESPACE):
        return best
    if len(present) > 1:
        return present[0]
    return ";" if decimal == "," else ","  # one column


class _Merit(NamedTuple):
    even: bool  # most rows have numbers and the same count of cells
    trust: int
    digits: int  # characters in the cells that are numbers


def _merit(text: str, separator: str) -> _Merit:
    rows = [row for row in top_rows(text, separator) if not row.cells[0].startswith("# ")]
    digits = [sum(map(len, filter(is_number, row.cells[:SAMPLE_COLUMNS]))) for row in rows]
    widths = Counter(len(row.cells) for row, n in zip(rows, digits, strict=True) if n)
    if not widths:
        return _Merit(False, 0, 0)
    width, count = widths.most_common(1)[0]
    first = next(i for i, row in enumerate(rows) if digits[i] and len(row.cells) == width)
    headed = any(len(row.cells) == width for row in rows[:first])
    # Spaces also cut titles and names, so they win only against a separator that has no header
    # and leaves numbers stuck together, as the comma does in `1,5 2,5`.
    if separator == WHITESPACE:
        trust = 2 if headed else 0
    else:
        stuck = any(re.search(r"\d\s+[-+]?\d", "|".join(row.cells)) for row in rows[first:])
        trust = 3 if headed else 0 if stuck else 1
    return _Merit(width > 1 and 2 * count >= len(rows) - first, trust, sum(digits))


def without_doubled_tabs(text: str) -> str:
    """Merge runs of tabs if that evens the rows out; in even rows they mark empty cells."""
    whole = pa.array([text], pa.large_string())
    lines = compute.split_pattern(whole, "\n" if "\n" in text else "\r").flatten()
    lines = lines.filter(compute.match_substring(trimmed(lines), "\t"))
    if len(compute.count_substring(lines, "\t").unique()) < 2:
        return text
    for some in lines[:1000], lines:  # the first few mostly settle it
        if np.ptp(compute.count_substring_regex(some, r"[^\t\r]+").to_numpy()):
            return text
    return re.sub("\t\t+", "\t", text)
