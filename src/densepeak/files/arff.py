"""Reading Weka's ARFF files, with every cell as the file spells it."""

import re
from typing import IO

from densepeak.files.cells import parse_cells
from densepeak.files.lines import WHITESPACE, blank_lines, decode
from densepeak.files.options import ReadOptions
from densepeak.files.quotes import Dialect
from densepeak.files.table import Table, make_table

_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:'(.+?)'|"(.+?)"|([^\s{]+))\s*(\S+)""", re.I | re.M)
_NUMERIC = ("numeric", "real", "integer")


def read_arff(file: IO[bytes], options: ReadOptions) -> Table:
    text = decode(file.read(), options.encoding).removeprefix("\ufeff")
    text = re.sub(r"\r\n?", "\n", blank_lines(text, options.skip_lines))
    text = re.sub(r"(?m)^[ \t]*%.*", "", text) if "%" in text else text
    marker = re.search(r"(?im)^[ \t]*@data[ \t]*$", text)
    attributes = _ATTRIBUTE.findall(text, 0, marker.start()) if marker else []
    if not marker or not attributes:
        raise ValueError("an ARFF file needs @attribute lines and then a @data line")
    body = text[marker.end() :].lstrip()
    if body.startswith("{"):
        raise ValueError("sparse ARFF is not supported; save the table as dense ARFF or as CSV")

    names = ["".join(spellings) for *spellings, _ in attributes]
    first_line = body.partition("\n")[0]
    dialect = Dialect(
        separator="," if "," in first_line or len(names) == 1 else WHITESPACE,
        padded=True,
        quote='"' if '"' in body and re.search(r'(?m)(?:^|,)\s*"', body) else "'",
        escape="\\",
    )
    above = text.count("\n", 0, marker.end()) + 1
    # Arrow drops every backslash, which would leave an n of \n, so those are doubled.
    rows = re.sub(r"""(\\[\\'"%, ])|(\\)""", r"\1\2\2", text[marker.end() + 1 :])
    cells, lines = parse_cells("\n" * above + rows, above + 1, len(names), dialect)
    labels = {
        name.strip(): "declared nominal" if kind.startswith("{") else f"declared {kind.lower()}"
        for name, (*_, kind) in zip(names, attributes, strict=True)
        if not kind.lower().startswith(_NUMERIC)
    }
    return make_table(cells.columns, names, lines, unit="line", decimal=".", labels=labels)
