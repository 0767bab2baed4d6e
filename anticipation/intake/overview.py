"""An audit as tables and sentences, for the terminal and for the page."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich.cells import cell_len

from anticipation.core import Recording
from anticipation.data.listing import first_lines, some
from anticipation.evaluation.durations import duration, stretch
from anticipation.evaluation.report.page import Block, Remark, Section, Table, write_page
from anticipation.evaluation.wording import ABSENT, counted, printable, shortened
from anticipation.intake.audit import Audit, Prospect
from anticipation.intake.profiles import Profile

TITLE = "Check of"

_PRINTED_RECORDINGS = 8
_PRINTED_ACTIVITIES = 20
_PRINTED_WARNINGS = 3
_UNFOLDED_ROWS = 40


def verdict(audit: Audit) -> str:
    """Such as `2 errors and 1 warning`."""
    errors = sum(finding.error for finding in audit.findings)
    return f"{counted(errors, 'error')} and {counted(len(audit.findings) - errors, 'warning')}"


def terminal_lines(audit: Audit, chosen: Sequence[Recording]) -> Iterator[str]:
    """What was understood, then the warnings, then every error. A long list of anything else is left to the page.

    Args:
        chosen: The recordings to list stream by stream. By default all, if they are few.
    """
    yield f"{audit.name}: {_totals(audit)}"
    listed = chosen or (audit.recordings if len(audit.recordings) <= _PRINTED_RECORDINGS else [])
    yield from _aligned(_recordings(audit, listed) if listed else _streams(audit))
    if audit.prospects:
        yield from _aligned(_examples(audit, _PRINTED_ACTIVITIES))
        yield ""
        yield from map(_outlook, audit.prospects)
    for error in (False, True):
        for topic, texts in _topics(audit, error).items():
            shown = texts if error else first_lines(texts, _PRINTED_WARNINGS, " on the page")
            yield from ("", f"{'ERROR' if error else 'Warning'}: {topic} ({len(texts):,})")
            yield from (f"  {text}" for text in shown)


def write_audit(path: Path, audit: Audit, timelines: Sequence[Section]) -> None:
    """Write the page, which leaves nothing out."""
    problems: list[Block] = []
    for error in (True, False):
        for topic, texts in _topics(audit, error).items():
            title = f"{'Error' if error else 'Warning'}: {topic} ({len(texts):,})"
            problems += [Remark(title), *texts] if error else [_folded(title, texts)]
    sections = [Section(verdict(audit).capitalize(), problems or ["Nothing was found wrong."])]
    each = _recordings(audit, audit.recordings)
    if len(each.rows) > _UNFOLDED_ROWS:
        each = Table(each.header, each.rows, "Every recording", folded=True)
    sections.append(Section("What was read", [_streams(audit), each] if each.folded else [each]))
    if audit.prospects:
        sections.append(Section("Examples for each task", [_examples(audit, None), *map(_outlook, audit.prospects)]))
    write_page(path, f"{TITLE} {audit.name}", _totals(audit), [*sections, *timelines])


def _folded(title: str, texts: Sequence[str]) -> Table:
    """Each sentence beside the recording or file that it opens with."""
    parts = [text.partition(": ") for text in texts]
    rows = [[place, rest] if rest else ["", place] for place, _, rest in parts]
    return Table([], rows, title, style="words", folded=True)


def _topics(audit: Audit, error: bool) -> dict[str, list[str]]:
    topics = defaultdict(list)
    for finding in audit.findings:
        if finding.error == error:
            topics[finding.topic].append(finding.text)
    return topics


def _totals(audit: Audit) -> str:
    if not audit.recordings:
        return "no recording could be read"
    labels = [label.activity for one in audit.recordings for label in one.intervals]
    subjects, activities = {one.subject for one in audit.recordings} - {None}, len(set(labels))
    people = f" of {counted(len(subjects), 'subject')}" if subjects else ""
    kinds = f" of {activities:,} activit{'y' if activities == 1 else 'ies'}" if labels else ""
    return f"{counted(len(audit.recordings), 'recording')}{people}, with {counted(len(labels), 'label')}{kinds}"


def _content(found: Profile) -> str:
    if len(found.size) == 2:
        return "{}x{} pixels".format(*found.size)
    if found.channels and all(map(str.isdecimal, found.channels)):
        return counted(len(found.channels), "unnamed column")
    return some(found.channels, 3) or counted(found.size[0], "feature")


def _unit(found: Profile) -> str:
    return found.unit or ("not stated" if found.channels else ABSENT)


def _gaps(profiles: Sequence[Profile]) -> str:
    gaps = [found.gaps for found in profiles if found.gaps]
    if not (count := sum(each.count for each in gaps)):
        return "none" if gaps else ABSENT
    return f"{count:,} ({sum(each.seconds for each in gaps) / sum(found.span for found in profiles):.1%})"


def _rates(profiles: Sequence[Profile]) -> str:
    rates = sorted(float(f"{found.rate:.3g}") for found in profiles)
    return " to ".join(dict.fromkeys(f"{rate:g}" for rate in (rates[0], rates[-1]))) + " Hz"


def _either(values: Iterable[str]) -> str:
    distinct = [value for value, _ in Counter(values).most_common()]
    return " / ".join(distinct[:2]) + " / ..." * (len(distinct) > 2)


def _streams(audit: Audit) -> Table:
    streams = defaultdict(list)
    for profiles in audit.profiles.values():
        for name, found in profiles.items():
            streams[name].append(found)
    rows = []
    for name, files in streams.items():
        length = duration(sum(found.span for found in files))
        described = _either(map(_content, files)), _either(map(_unit, files))
        rows.append([name, f"{len(files):,}", length, _rates(files), *described, _gaps(files)])
    return Table(["Stream", "Files read", "Length", "Rate", "Channels", "Unit", "Gaps"], rows)


def _recordings(audit: Audit, recordings: Sequence[Recording]) -> Table:
    rows = []
    for one in recordings:
        start = one.started_at or next((stream.origin for stream in one.streams.values()), None)
        facts = {"subject": one.subject, "fold": one.fold, "second 0 is": start and f"{start:%Y-%m-%d %H:%M:%S %Z}"}
        rows.append([", ".join([one.id, *(f"{key} {value.strip()}" for key, value in facts.items() if value)])])
        for name in one.streams:
            if found := audit.profiles[one.id].get(name):
                span = stretch(found.first, found.last)
                rows.append([name, span, _rates([found]), _content(found), _unit(found), _gaps([found])])
            else:
                rows.append([name, "unreadable", "", "", "", ""])
        if labels := one.intervals:
            span = stretch(labels[0].start, max(label.end for label in labels))
            rows.append([counted(len(labels), "label"), span, "", "", "", ""])
    return Table(["", "Span", "Rate", "Channels", "Unit", "Gaps"], rows)


def _examples(audit: Audit, most: int | None) -> Table:
    labels = Counter(label.activity for one in audit.recordings for label in one.intervals)
    columns = [labels, *(prospect.examples for prospect in audit.prospects)]
    names = [name for name, _ in labels.most_common()]
    groups = [(name, [name]) for name in names[:most]]
    if others := names[len(groups) :]:
        groups.append((f"({len(others):,} more)", others))
    rows = [
        [title, *(f"{sum(column[name] for name in members):,}" for column in columns)]
        for title, members in [*groups, ("(all)", names)]
    ]
    return Table(["Activity", "Labels", *(prospect.task.name for prospect in audit.prospects)], rows)


def _outlook(prospect: Prospect) -> str:
    if not prospect.split:
        return f"task={prospect.task.name} would be refused. {prospect.refusal}"
    dropped = "".join(f" Dropped {count:,}: {reason}." for reason, count in prospect.dropped.items())
    folds = f"{counted(len(prospect.split.folds), 'fold')} (split: {prospect.split.name})"
    return f"task={prospect.task.name}: {counted(prospect.examples.total(), 'example')} in {folds}.{dropped}"


def _aligned(table: Table) -> Iterator[str]:
    """Plain columns that no narrow terminal crops. A row of one cell is a heading."""
    if not table.rows:
        return
    rows = [
        [printable(str(row[0]))] if len(row) == 1 else [shortened(str(cell), 40) for cell in row] for row in table.rows
    ]
    rows.insert(0, list(table.header))
    widths = [max(map(cell_len, column)) for column in zip(*(row for row in rows if len(row) > 1), strict=True)]
    yield ""
    for row in rows:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=False))
        yield row[0] if len(row) == 1 else f"  {'  '.join(padded)}".rstrip()
