"""Finding, telling apart and listing the names of columns and sheets."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def match_name(wanted: str, names: Collection[str]) -> str | None:
    """This name among `names`, or the only one that differs just in letter case or accent form."""
    if wanted in names:
        return wanted
    alike = [name for name in names if folded(name) == folded(wanted)]
    return alike[0] if len(alike) == 1 else None


def find_column(wanted: str, names: Sequence[str]) -> str:
    """The column with this name, or at this 1-based position."""
    if name := match_name(wanted, names):
        return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"there is no column {wanted!r}; the columns are {listing(names)}")


def distinct_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with _2, _3, ... after any that is taken or repeats an earlier one."""
    counts = dict.fromkeys(taken, 1)
    result = []
    for name in names:
        candidate = name
        while candidate in counts:
            counts[name] += 1
            candidate = f"{name}_{counts[name]}"
        counts[candidate] = 1
        result.append(candidate)
    return result


def listing(items: Collection[object], limit: int = 12) -> str:
    """Items for a one-line message: the first few, and how many more there are."""
    texts = (str(item) for _, item in zip(range(limit), items, strict=False))
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(text if text.isprintable() else repr(text) for text in texts) + more
