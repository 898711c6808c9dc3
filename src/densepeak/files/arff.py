"""Reading Weka's ARFF files, with every cell as the file spells it."""

import re

from densepeak.files.cells import blank_lines, parse_cells
from densepeak.files.table import ReadOptions, Table, make_table
from densepeak.files.text import decode

_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:'(.+?)'|"(.+?)"|([^\s{]+))\s*(\S+)""", re.I | re.M)
_NUMERIC = ("numeric", "real", "integer")


def read_arff(content: bytes, options: ReadOptions) -> Table:
    text = decode(content, options.encoding).removeprefix("\ufeff")
    text = re.sub(r"\r\n?", "\n", blank_lines(text, options.skip_lines))
    text = re.sub(r"(?m)^[ \t]*%.*", "", text)
    marker = re.search(r"(?im)^[ \t]*@data[ \t]*$", text)
    attributes = _ATTRIBUTE.findall(text, 0, marker.start()) if marker else []
    if not marker or not attributes:
        raise ValueError("an ARFF file needs @attribute lines and then a @data line")
    body = text[marker.end() :].lstrip()
    if body.startswith("{"):
        raise ValueError("sparse ARFF is not supported; save the table as dense ARFF or as CSV")

    names = ["".join(spellings) for *spellings, _ in attributes]
    first_line = body.partition("\n")[0]
    cells = parse_cells(
        text[marker.end() + 1 :],
        start=text.count("\n", 0, marker.end()) + 2,
        width=len(names),
        separator="," if "," in first_line or len(names) == 1 else " ",
        quotechar='"' if re.search(r'(?m)(?:^|,)\s*"', body) else "'",
        escapechar="\\",
        skipinitialspace=True,
    )
    labels = {
        name.strip(): "declared nominal" if kind.startswith("{") else f"declared {kind.lower()}"
        for name, (*_, kind) in zip(names, attributes, strict=True)
        if not kind.lower().startswith(_NUMERIC)
    }
    return make_table(cells, names, unit="line", decimal=".", labels=labels)
