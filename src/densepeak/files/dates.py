"""Telling dates that are written as numbers from measurements."""

import re

import numpy as np
from numpy.typing import NDArray

# Day numbers, as a spreadsheet counts them.
EARLIEST, _RECENT, _LATEST = 7_306, 32_874, 54_789  # 1920, 1990 and 2050
_DAY_ZERO = np.datetime64("1899-12-30")
_BIRTHS = re.compile(r"(.* )?(dob|born|birth|birthday)")
# A unit of time ends the name of many a measurement: steps per day, finish time, sales month.
_MOMENTS = re.compile(
    r"day|week|month|quarter|period|time|when|start|end|due|jour|tag|(order|start|end|due) day"
    r"|(.* )?(created|updated|modified|joined|opened|closed|started|ended)( time)?"
    r"|(.* )?(at|on|since|until|dt|datum|fecha)"
)


def are_dates(words: str, values: NDArray[np.float64]) -> bool:
    """Whether a column with these words in its name holds dates such as 20240131 or 45322."""
    if _are_digits(values):
        return True
    earliest = EARLIEST if _BIRTHS.fullmatch(words) else _RECENT
    if values[0] < earliest or values[0] > _LATEST:
        return False
    days = values[~np.isnan(values)]
    if days.min() < earliest or days.max() > _LATEST:
        return False
    return earliest == EARLIEST or bool(_MOMENTS.fullmatch(words)) or _follow_calendar(days)


def _are_digits(values: NDArray[np.float64]) -> bool:
    """Whether all the values read as 20240131 does."""
    if not 19e6 < values[0] < 21e6:
        return False
    year, rest = np.divmod(values[np.isfinite(values)], 10_000)
    month, day = np.divmod(rest, 100)
    parts = ((year, range(1900, 2100)), (month, range(1, 13)), (day, range(1, 32)))
    return all(np.isin(part, allowed).all() for part, allowed in parts)


def _follow_calendar(days: NDArray[np.float64]) -> bool:
    """Whether day numbers step through weeks, working days, or one day of the month."""
    steps = np.diff(days if days[0] < days[-1] else days[::-1])
    if (days != np.rint(days)).any() or steps.min() < 1:
        return False
    if steps.min() == steps.max():  # any other even step is that of a grid
        return steps[0] in (7, 14)
    dates = _DAY_ZERO + days.astype("m8[D]")
    if steps.max() < 7:
        return bool(np.is_busday(dates).all())
    following = dates + np.timedelta64(1, "D")  # so that the ends of months are alike too
    return any(len(np.unique(each - each.astype("M8[M]"))) == 1 for each in (dates, following))
