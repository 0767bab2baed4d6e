"""The parts that a page is made of. Every string in them is shown as text, never read as HTML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from anticipation.files import published


@dataclass(frozen=True, slots=True)
class Cell:
    """A table cell that needs more than a string.

    Attributes:
        detail: A smaller second line.
        shade: How strongly the cell is tinted, from 0 to 1.
        bar: A share, then the two ends of its interval, drawn on a scale from 0 to 1.
        link: A relative URL.
    """

    text: str = ""
    detail: str = ""
    tone: Literal["", "strong", "better", "worse", "unclear"] = ""
    shade: float = 0.0
    bar: Sequence[float] = ()
    link: str = ""


@dataclass(frozen=True, slots=True)
class Table:
    """Rows that are named by their first cell. A row of one string heads the rows below it.

    Attributes:
        spans: A row above the header, as each text and how many columns it covers.
        style: `figures` are aligned right, `words` left, and a `matrix` is tight and centred.
        folded: Whether only the caption shows until it is clicked.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""
    spans: Sequence[tuple[str, int]] = ()
    style: Literal["figures", "words", "matrix"] = "figures"
    folded: bool = False


@dataclass(frozen=True, slots=True)
class Plot:
    """A drawing made by `figures.plot`.

    Attributes:
        image: A data URL.
        legend: Colours by name.
    """

    image: str
    description: str
    legend: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Headline:
    """One large figure."""

    value: str
    name: str
    detail: str


@dataclass(frozen=True, slots=True)
class Remark:
    """A sentence that must not be overlooked."""

    text: str


Block = str | Table | Plot | Headline | Remark


@dataclass(frozen=True, slots=True)
class Section:
    """A titled part of a page.

    Attributes:
        blocks: Shown in order. A string is a paragraph.
        wide: Whether it takes a laptop's whole width. Two narrow sections in a row stand side by side.
    """

    title: str
    blocks: Sequence[Block]
    wide: bool = True


def write_page(path: Path, title: str, subtitle: str, sections: Sequence[Section]) -> None:
    """Write one HTML file that needs no script and no other file."""
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    html = templates.get_template("page.html").render(title=title, subtitle=subtitle, sections=sections)
    with published(path) as temporary:
        temporary.write_text(html, encoding="utf-8")
