"""Drafting a manifest from a folder of files, and saying what in it is a guess."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from anticipation.core import InputError
from anticipation.data.cells import folded
from anticipation.data.listing import some
from anticipation.evaluation.wording import counted
from anticipation.files import published
from anticipation.intake.contents import Content, find_contents
from anticipation.intake.grouping import Session, group, name_columns
from anticipation.intake.names import subjects, words

_ONE_LABEL_FILE = "is a recording's second label file, and it takes one: join them"


@dataclass(slots=True)
class Row:
    """One recording of a draft: its files by column."""

    name: str
    subject: str = ""
    files: dict[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Draft:
    """A manifest that is yet to be written.

    Attributes:
        layout: How the recordings were told apart, in words.
        left_out: The files that it does not name, each with the reason.
    """

    root: Path
    rows: Sequence[Row]
    layout: str
    left_out: Mapping[Path, str]

    @property
    def columns(self) -> dict[str, list[Path]]:
        """The files of each column, labels first."""
        columns: dict[str, list[Path]] = defaultdict(list, labels=[])
        for row in self.rows:
            for column, path in row.files.items():
                columns[column].append(path)
        return columns


def draft_manifest(root: Path) -> Draft:
    """Guess the recordings, subjects, streams and labels in a folder."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give the folder that holds the recordings' files.")
    contents, left_out = find_contents(root)
    if not contents:
        reasons = "".join(f"\n  {line}" for line in _left_out_lines(root, left_out))
        raise InputError(f"{root} holds no video, sensor table, features or labels.{reasons}")
    shared = [content for content in contents if len(content.recordings) > 1]
    own = _without_copies([content for content in contents if len(content.recordings) <= 1], left_out)
    sessions, layout = group(own, {words(name) for content in shared for name in content.recordings})
    columns = name_columns(sessions)
    people = subjects([session.parts for session in sessions]) or [""] * len(sessions)
    rows = []
    for session, subject in zip(sessions, people, strict=True):
        rows.append(row := Row("_".join(session.parts) or root.resolve().name or "recording", subject))
        for content in session.contents:
            if row.files.setdefault(columns.get(content, "labels"), content.path) != content.path:
                left_out[content.path] = _ONE_LABEL_FILE
            elif content.recordings:
                row.name = _as_name(content.recordings[0])
    if not sessions:
        layout = "as the labels name them"
        names = dict.fromkeys(name for content in shared for name in content.recordings)
        rows = [Row(_as_name(name)) for name in names]
        sessions = [Session([name], []) for name in names]
    _share_labels(shared, sessions, rows, left_out)
    seen: set[str] = set()
    for number, row in enumerate(rows, 1):
        row.name += f"_{number}" * (folded(row.name) in seen)
        row.name = _as_name(row.name)
        seen.add(folded(row.name))
    return Draft(root, rows, layout, left_out)


def _as_name(text: str) -> str:
    # A spreadsheet would take these for the start of a formula.
    return text.lstrip("=+-@ ") or "recording"


def _without_copies(contents: Sequence[Content], left_out: dict[Path, str]) -> list[Content]:
    kept: dict[object, Content] = {}
    for content in contents:
        if (first := kept.setdefault((content.parts, content.likeness), content)) != content:
            left_out[content.path] = f"seems to be a copy, as {content.path.suffix}, of a {first.path.suffix} file"
    return list(kept.values())


def _share_labels(
    shared: Sequence[Content], sessions: Sequence[Session], rows: Sequence[Row], left_out: dict[Path, str]
) -> None:
    """Give each label file with a `recording` column to the recordings that it names, under its spelling."""
    for content in shared:
        ids = {words(name): name for name in content.recordings}
        unlabelled = [(one, row) for one, row in zip(sessions, rows, strict=True) if "labels" not in row.files]
        for session, row in unlabelled:
            names = [words(row.name), words(*session.parts[-1:])]
            names += [words(*each.parts[-1:]) for each in session.contents]
            if known := next((name for name in names if name in ids), None):
                row.name, row.files["labels"] = ids.pop(known), content.path
        if len(ids) == len(content.recordings):
            left_out[content.path] = f"has labels for none of these recordings, but for {some(content.recordings, 3)}"


def write_draft(path: Path, draft: Draft) -> None:
    """Write the manifest, with empty columns for what only the user can know."""
    columns = draft.columns
    header = ["recording", "subject", *columns, *_rate_columns(columns)]

    def cell(file: Path) -> str:
        try:
            text = Path(os.path.relpath(file.parent.resolve() / file.name, path.parent.resolve())).as_posix()
        except ValueError:  # On another of Windows's drives.
            return file.absolute().as_posix()
        return text if text[0].isalnum() or text[0] == "." else f"./{text}"

    rows = [
        {"recording": row.name, "subject": row.subject, **{column: cell(file) for column, file in row.files.items()}}
        for row in draft.rows
    ]
    # Excel reads accents as UTF-8 only after a byte-order mark.
    encoding = "utf-8" if str(rows).isascii() else "utf-8-sig"
    with published(path) as temporary, temporary.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, header, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _rate_columns(columns: Mapping[str, Sequence[Path]]) -> list[str]:
    return [f"{column}_rate" for column, files in columns.items() if any(file.is_dir() for file in files)]


def account(draft: Draft) -> Iterator[str]:
    """What was guessed, what was left out, and what is left to the user, as lines of text."""
    rows, columns = draft.rows, draft.columns
    people = dict.fromkeys(row.subject for row in rows if row.subject)
    guesses = {"recordings": f"{some(row.name for row in rows)} ({draft.layout})"}
    guesses["subjects"] = some(people) or "none found"
    for column, files in columns.items():
        names = some((_shown(draft.root, file) for file in dict.fromkeys(files)), 2)
        share = f" ({len(files):,} of {counted(len(rows), 'recording')})" * (0 < len(files) < len(rows))
        guesses[column] = names + share or "none found"
    yield "Guessed:"
    yield from (f"  {name:{max(map(len, guesses))}}  {guess}" for name, guess in guesses.items())
    if draft.left_out:
        yield from ("", "Left out:", *(f"  {line}" for line in _left_out_lines(draft.root, draft.left_out)))
    duties = [f"Fill in {column}, the frames per second of the picture folders." for column in _rate_columns(columns)]
    if not columns["labels"]:
        duties.append("To train, fill in labels: a table of start, end and activity, or an ELAN or BORIS file.")
    if len(rows) > 1 and not people:
        duties.append("Fill in subject if a person has several recordings, so that scores hold for new people.")
    if any(len(set(row.files.values()) - {row.files.get("labels")}) > 1 for row in rows):
        later = f"{list(columns)[-1]}_offset"
        duties.append(f"Streams without clock times start together. If one began later, add a column like {later}.")
    if duties:
        yield from ("", "In the manifest:", *(f"  {duty}" for duty in duties))


def _shown(root: Path, path: Path) -> str:
    return path.relative_to(root).as_posix()


def _left_out_lines(root: Path, left_out: Mapping[Path, str]) -> Iterator[str]:
    reasons = defaultdict(list)
    for path, reason in left_out.items():
        reasons[reason].append(_shown(root, path))
    for reason, names in reasons.items():
        yield f"{some(names, 3)}: {'each ' * (len(names) > 1 and not reason.startswith('line'))}{reason.rstrip('.')}."
