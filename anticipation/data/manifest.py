"""The manifest: one row per recording, one column per stream."""

import csv
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from pathlib import Path

from anticipation.core import Interval, Recording, Seconds, Stream


def open_stream(
    path: Path, offset: Seconds = 0.0, origin: datetime | None = None, options: Mapping[str, str] | None = None
) -> Stream:
    """Point at one file."""
    path = path.resolve()
    if path.suffix in {".npz", ".h5"}:
        return Stream("features", path, offset, origin, options or {})
    return Stream("sensor" if path.suffix in {".csv", ".gz", ".txt"} else "video", path, offset, origin, options or {})


def read_manifest(root: Path, skip_bad_labels: bool = False) -> list[Recording]:
    """Read a manifest, or a folder that holds `recordings.csv`."""
    path = root / "recordings.csv" if root.is_dir() else root
    rows = cache(lambda file: list(csv.DictReader(file.read_text(encoding="utf-8").splitlines())))
    recordings = []
    for row in rows(path):
        name = row["recording"]
        start = datetime.fromisoformat(row["started_at"]) if row.get("started_at") else None
        labels = rows(path.parent / row["labels"]) if row.get("labels") else []
        intervals = set()
        for label in labels:
            if label.get("recording", name) != name:
                continue
            span = [label["start"], label["end"]]
            if ":" in span[0]:
                start = start or datetime.fromisoformat(span[0])
                span = [(datetime.fromisoformat(time) - start).total_seconds() for time in span]
            intervals.add(Interval(round(float(span[0]), 6), round(float(span[1]), 6), label["activity"]))
        streams = {
            key: open_stream(path.parent / cell, float(row.get(f"{key}_offset") or 0), start)
            for key, cell in row.items()
            if key != "labels" and cell and (path.parent / cell).is_file()
        }
        recordings.append(
            Recording(
                name, streams, tuple(sorted(intervals)), row.get("subject") or None, row.get("fold") or None, start
            )
        )
    return recordings
