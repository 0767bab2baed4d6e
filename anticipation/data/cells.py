"""What one cell of a table says: a name, a unit, a number, or nothing."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

MISSING = frozenset({"", "na", "n/a", "nan", "-nan", "null", "none", "nat", "?"})

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_NO_VALUE = re.compile(r"[-=\u2013\u2014]+|#[A-Z/0]+[!?]?")
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,' ])\d{3}((?P=mark)\d{3})*(?P<fraction>(?!(?P=mark))[.,]\d+)?")


def tidy(text: str) -> str:
    """Text without stray spaces or invisible characters, and with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def plain(text: str) -> str:
    """Text with ASCII in place of full-width characters, no-break spaces and the typographic minus."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip()


def folded(text: str) -> str:
    """What all spellings of a name share, whatever their letter case and spacing."""
    return plain(tidy(text)).casefold()


def commonest_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each name to the way that it is most often spelled among them."""
    groups = defaultdict(list)
    for name, count in Counter(names).items():
        # On a tie, the spelling without a full stop and in lower case wins.
        groups[folded(name).rstrip(".")].append((-count, len(name), name.swapcase(), name))
    return {entry[-1]: min(group)[-1] for group in groups.values() for entry in group}


def identifier(text: str) -> str:
    """A column's name in lower case with underscores: `Heart Rate` gives `heart_rate`."""
    return re.sub(r"[\s_\-.:/()\[\]#*]+", "_", folded(text)).strip("_")


def name_and_unit(header: str) -> tuple[str, str]:
    """Split a header: `Acceleration X (m/s^2)` gives `acceleration_x` and `m/s^2`."""
    match = _BRACKETED.fullmatch(folded(header))
    return (identifier(match[1]), match[2].strip()) if match and match[1] else (identifier(header), "")


def find_column(header: Sequence[str], names: Iterable[str]) -> int | None:
    """The column that has the first of these names, with or without its unit."""
    whole, bare = [identifier(cell) for cell in header], [name_and_unit(cell)[0] for cell in header]
    return next((known.index(name) for name in names for known in (whole, bare) if name in known), None)


def listed(setting: str) -> list[str]:
    """The names in a setting. Semicolons or commas separate them, or else spaces."""
    names = re.split("[;,]" if re.search("[;,]", setting) else " ", setting)
    # Messages show a value in quotes, and people copy them.
    return [bare for name in names if (bare := name.strip(" '\""))]


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or one of the usual ways to say so, a spreadsheet's errors included."""
    return cell.lower() in MISSING or bool(_NO_VALUE.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Whether the cell is a number in any country's spelling."""
    return bool(_NUMBER.fullmatch(cell := plain(cell)) or _GROUPED.fullmatch(cell))


def decimal_marks(cells: Iterable[str], separator: str = ",") -> str:
    """The decimal marks that a table shows itself to use: ".", ",", both, or neither."""
    marks = set()
    for cell in map(plain, set(cells)):
        if grouped := _GROUPED.fullmatch(cell):
            marks.add((grouped["fraction"] or "")[:1])
        elif _NUMBER.fullmatch(cell):
            marks.update(cell)
    # Semicolons separate fields where the comma is taken for decimals.
    return "".join(mark for mark in ".," if mark in marks) or (".," if separator == ";" else "")


def parse_number(cell: str, marks: str = ".") -> float:
    """The cell's value, or NaN if it is missing.

    Args:
        marks: The table's `decimal_marks`, which decide whether `1,234` is above a thousand.

    Raises:
        ValueError: With the reason, to follow the file and line in a message.
    """
    text = plain(cell)
    if grouped := _GROUPED.fullmatch(text):
        mark = grouped["mark"]
        if grouped["fraction"] or text.count(mark) > 1 or mark in "' " or (mark, marks) == (",", "."):
            text = text.replace(mark, "")
        elif mark not in (marks or "."):
            raise ValueError(f"{cell!r} could be a decimal or a number of thousands. Use one decimal mark throughout")
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    if is_missing(text) or text.lower().lstrip("+-") in {"inf", "infinity", "\u221e"}:
        return math.nan
    raise ValueError(f"{cell!r} is not a number. Correct it, or leave the cell empty")
