"""The files of annotation tools, ELAN and BORIS, as ordinary tables of labels."""

import logging
from pathlib import Path
from xml.etree import ElementTree

from anticipation.core import InputError, suggestion
from anticipation.data.cells import find_column, folded
from anticipation.data.settings import Settings
from anticipation.data.tables import Row, Table, reading, refuse_past_size

logger = logging.getLogger(__name__)


def read_elan(path: Path, settings: Settings) -> Table:
    """The annotations of the chosen tiers, numbered from 1. One without text is named after its tier."""
    with reading(path, ElementTree.ParseError):
        refuse_past_size(path, path.stat().st_size)
        document = ElementTree.parse(path).getroot()
    tiers = {
        tier.get("TIER_ID", ""): found for tier in document.iter("TIER") if (found := tier.findall("ANNOTATION/*"))
    }
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE", "") for slot in document.iter("TIME_SLOT")}
    by_id = {annotation.get("ANNOTATION_ID"): annotation for found in tiers.values() for annotation in found}
    # ELAN counts from where the first medium was synchronised, and the medium's own times are the ones that we see.
    origin = next((medium.get("TIME_ORIGIN", "0") for medium in document.iter("MEDIA_DESCRIPTOR")), "0")

    def milliseconds(annotation: ElementTree.Element, side: str) -> str:
        for _ in tiers:  # An annotation on a dependent tier has its parent's times.
            annotation = by_id.get(annotation.get("ANNOTATION_REF"), annotation)
        time = slots.get(annotation.get(side), "")
        return str(int(time) + int(origin)) if time.isdecimal() and origin.removeprefix("-").isdecimal() else time

    def text(annotation: ElementTree.Element) -> str:
        return annotation.findtext("ANNOTATION_VALUE", "").strip()

    worded = [name for name, found in tiers.items() if any(map(text, found))]
    chosen = [name.strip() for name in settings.get("tier").split(";") if name.strip()]
    if absent := [name for name in chosen if name not in tiers]:
        raise InputError(f"{path} has no annotations on a tier {absent[0]!r}. {suggestion(absent[0], tiers)}")
    if not chosen and len(tiers) > 1 and worded:
        remedy = settings.ask("tier", "one or more of " + ";".join(tiers))
        raise InputError(f"{path} has {len(tiers)} tiers. To choose those that hold activities, {remedy}.")
    rows = [
        [milliseconds(one, "TIME_SLOT_REF1"), milliseconds(one, "TIME_SLOT_REF2"), text(one) or blank, name]
        for name in chosen or tiers
        for blank in ["unknown" if name in worded else name]
        for one in tiers[name]
    ]
    return Table(["start (ms)", "end (ms)", "activity", "tier"], list(enumerate(rows, 1)), ".")


def from_boris(path: Path, table: Table, settings: Settings) -> Table:
    """Keep the chosen subject and observation of a BORIS export. Any other table passes through."""
    if find_column(table.header, ["behavior"]) is None:
        return table
    header, rows = list(table.header), table.rows
    for key, name in (("observation", "observation_id"), ("subject", "subject")):
        if (column := find_column(header, [name])) is None:
            continue
        present = {cells[column] for _, cells in rows}
        if chosen := settings.get(key):
            rows = [row for row in rows if folded(row[1][column]) == folded(chosen)]
            if not rows:
                raise InputError(f"{path} has no {key} {chosen!r}. {suggestion(chosen, present)}")
        elif len(present) > 1 and key == "observation" and find_column(header, ["recording"]) is None:
            header[column] = "recording"
        elif len(present) > 1 and key == "subject":
            remedy = settings.ask("subject", " or ".join(sorted(present)))
            logger.warning("%s: reading the events of all %d subjects. To keep one, %s.", path, len(present), remedy)
    return _paired(Table(header, rows, table.marks))


def _paired(table: Table) -> Table:
    """Join each START row of a tabular export with its STOP row."""
    time, status = find_column(table.header, ["time"]), find_column(table.header, ["status", "behavior_type"])
    if time is None or status is None:
        return table
    identity = [find_column(table.header, [name]) for name in ("recording", "subject", "behavior")]
    width = len(table.header)
    rows: list[Row] = []
    running: dict[tuple[str, ...], list[str]] = {}
    for line, cells in table.rows:
        key = tuple(cells[column] for column in identity if column is not None)
        event = cells[status].upper()
        if event == "STOP" and key in running:
            running.pop(key)[width + 1] = cells[time]
            continue
        span = {"START": [cells[time], ""], "STOP": ["", cells[time]]}.get(event, [cells[time]] * 2)
        rows.append((line, cells[:width] + span))
        if event == "START":
            running[key] = rows[-1][1]
    return Table([*table.header, "start", "end"], rows, table.marks)
