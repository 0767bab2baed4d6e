"""Finding EPIC-KITCHENS' videos and ready-made features, which are files named after their video ids."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from anticipation.core import InputError, Recording, Stream
from anticipation.data.cells import identifier
from anticipation.data.columns import VIDEO_SUFFIXES, stream_kind
from anticipation.data.listing import some
from anticipation.data.readymade import FEATURE_SUFFIXES

logger = logging.getLogger(__name__)

_DEEPEST = 5
_SUBDIVISION = re.compile(r"p\d+|train|test|val|validation", re.IGNORECASE)
_FRAMES_OF_A_VIDEO = re.compile(r"p\d+_\d+", re.IGNORECASE)


def with_media(
    recordings: Sequence[Recording], root: Path, folders: Sequence[Path] | None, allow_missing: bool
) -> list[Recording]:
    """Give each recording its streams: `video`, and one for each folder of features under that folder's name.

    Args:
        folders: Where to look. Each must hold something. None looks in `root`, which may hold labels alone.
        allow_missing: Whether a stream may lack some of the videos.
    """
    ids = {one.id for one in recordings}
    streams: dict[str, dict[str, Path]] = defaultdict(dict)
    for folder in [root] if folders is None else folders:
        found = list(_files(folder.expanduser().absolute(), ids))
        if folders is not None and not found:
            fault = "holds no video or features" if folder.expanduser().is_dir() else "is not a folder"
            raise InputError(f"{folder} {fault}. data.media names folders of files like {min(ids)}.MP4 or .npz.")
        for name, video, path in found:
            if not path.exists():
                raise InputError(f"{path} is a link to nothing. Mend it or remove it.")
            if not (other := streams[name].setdefault(video, path)).samefile(path):
                raise InputError(f"Both {other} and {path} are {name} of {video}. Name one's folder in data.media.")
    for name, files in streams.items():
        if lacking := sorted(ids - files.keys()):
            fault = f"The stream {name!r} lacks {len(lacking):,} of the {len(ids):,} videos ({some(lacking)})."
            if not allow_missing:
                raise InputError(f"{fault} Add them, or go on without them with data.allow_missing=true.")
            logger.warning("%s A held-out segment without any stream is a miss.", fault)

    def streams_of(video: str) -> dict[str, Stream]:
        paths = {name: streams[name][video] for name in sorted(streams) if video in streams[name]}
        return {name: Stream(stream_kind(path), path) for name, path in paths.items()}

    return [replace(one, streams=streams_of(one.id)) for one in recordings]


def _files(top: Path, ids: set[str]) -> Iterator[tuple[str, str, Path]]:
    """Yield the stream, the video id and the path of each file."""
    for parent, children, names in os.walk(top, followlinks=True):
        below = Path(parent).relative_to(top).parts
        # The official download has millions of frames, in a folder for each video.
        wanted = (name for name in children if not name.startswith(".") and not _FRAMES_OF_A_VIDEO.fullmatch(name))
        children[:] = sorted(wanted) if len(below) < _DEEPEST else []
        folders = [name for name in (*top.resolve().parts, *below) if not _SUBDIVISION.fullmatch(name)]
        for path in (Path(parent, name) for name in sorted(names)):
            video, suffix = path.stem.upper(), path.suffix.lower()
            if video in ids and suffix in VIDEO_SUFFIXES:
                yield "video", video, path
            elif video in ids and suffix in FEATURE_SUFFIXES:
                name = identifier(folders[-1])
                # These names stand for other tracks.
                yield "features" if name in ("", "video", "labels", "started_at") else name, video, path
