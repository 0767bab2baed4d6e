"""UCI's Smartphone-Based Recognition of Human Activities and Postural Transitions (Reyes-Ortiz et al. 2015)."""

import re
import zipfile
from collections import defaultdict
from pathlib import Path

from anticipation.core import InputError, Interval, Recording, Stream
from anticipation.files import published

_RATE = 50
_FOLDS = 5
_SIGNAL = re.compile(r"acc_exp(\d+)_user(\d+)\.txt")


def download_hapt(cache_dir: Path, url: str, sha256: str) -> Path:
    """Fetch and unpack the archive, once, and give its folder."""
    import pooch

    folder = cache_dir / "hapt" / sha256[:12]
    if folder.is_dir():
        return folder
    try:
        archive = pooch.retrieve(url, f"sha256:{sha256}", "hapt.zip", folder.parent)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if isinstance(error, ValueError) else type(error).__name__
        raise InputError(f"HAPT could not be downloaded ({cause}). Unpack {url} yourself and set data.root.") from error
    with published(folder) as temporary, zipfile.ZipFile(archive) as content:
        needed = [name for name in content.namelist() if re.search(r"(acc_exp.*|labels)\.txt$", name)]
        content.extractall(temporary, needed)
    return folder


def read_hapt(root: Path | None, cache_dir: Path, url: str, sha256: str) -> list[Recording]:
    """Read the archive's own layout from `root`, or download it. A subject's fold is their number modulo 5."""
    root = root or download_hapt(cache_dir, url, sha256)
    label_file = next(
        (file for pattern in ("RawData", "*/RawData") for file in root.glob(f"{pattern}/labels.txt")), None
    )
    if label_file is None:
        raise InputError(f"{root} holds no RawData/labels.txt. Set data.root to HAPT's unpacked archive.")
    names = {row[0]: row[1] for _, row in _rows(label_file.parents[1] / "activity_labels.txt", r"(\d+)\s+(\S+)")}
    intervals = defaultdict(set)
    for line, (experiment, _, activity, first, last) in _rows(label_file, r"\s+".join([r"(\d+)"] * 5)):
        if activity not in names or int(last) < int(first):
            raise InputError(
                f"{label_file}, line {line}: no such activity, or it ends before it starts. Mend the line."
            )
        # Samples are counted from 1, and the last one is included.
        intervals[int(experiment)].add(Interval((int(first) - 1) / _RATE, int(last) / _RATE, names[activity].lower()))
    recordings = []
    for path in sorted(label_file.parent.resolve().iterdir()):
        if match := _SIGNAL.fullmatch(path.name):
            experiment, subject = match.groups()
            streams = {"acceleration": Stream("sensor", path, options={"rate": str(_RATE), "unit": "g"})}
            labels = tuple(sorted(intervals.pop(int(experiment), ())))
            recordings.append(Recording(f"exp{experiment}", streams, labels, subject, str(int(subject) % _FOLDS)))
    if intervals:
        raise InputError(
            f"{label_file.parent} lacks the file acc_exp{min(intervals):02d}_*.txt. Unpack the archive again."
        )
    return recordings


def _rows(path: Path, pattern: str) -> list[tuple[int, tuple[str, ...]]]:
    if not path.is_file():
        raise InputError(f"{path} is missing. Unpack HAPT's archive again.")
    rows = []
    for line, text in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        if match := re.fullmatch(pattern, text.strip()):
            rows.append((line, match.groups()))
        elif text.strip():
            raise InputError(f"{path}, line {line} is not as in HAPT's archive. Unpack the archive again.")
    return rows
