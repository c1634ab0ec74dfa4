"""Files that have a term on each line, and perhaps a second cell after a tab: glossaries and word lists."""

import re
from collections.abc import Iterator

from chainer_nlp.errors import InputError
from chainer_nlp.text.reader import TextFile

_OTHER_SEPARATOR = re.compile(r"\S,[^\s\d]|;|\s(?:=>?|->|→|\|)\s")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def terms_in(file: TextFile, second: str) -> Iterator[tuple[str, str, str]]:
    """Each one's place, its term, and its `second` cell or "". A spreadsheet's quotes are taken off."""
    lines = [(f"{file.name}:{number}", line) for number, line in enumerate(file, 1) if line.strip()]
    separated = [where for where, line in lines if _OTHER_SEPARATOR.search(line)]
    if 2 * len(separated) > len(lines) and not any("\t" in line for _, line in lines):
        raise InputError(f"{separated[0]}: only a tab separates a term from its {second}; save the file with tabs")
    for where, line in lines:
        term, *cells = map(_unquoted, line.split("\t"))
        if len(others := list(filter(None, cells))) > 1:
            raise InputError(f"{where}: {len(others) + 1} columns; write a term, and after a tab any {second}")
        if others and not term:
            raise InputError(f"{where}: a {second} with no term before its tab")
        if term:
            yield where, term, "".join(others)


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return match[1].replace('""', '"').strip() if (match := _QUOTED.fullmatch(cell)) else cell
