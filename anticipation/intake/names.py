"""The words in a file's path: those that say what it holds, and those that say whose session it is."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import TypeAlias
from unicodedata import normalize

Words: TypeAlias = tuple[str, ...]

STREAM_WORDS = {
    word: stream
    for stream, words in {
        "acceleration": "acc accel accelerometer accelerometers accelerometry acceleration",
        "heart_rate": "hr heart heartrate pulse bpm",
        "gyroscope": "gyr gyro gyroscope",
        "magnetometer": "mag magn magnetometer",
        "temperature": "temp temperature",
        **{word: word for word in ("gravity", "orientation", "barometer", "location", "gps")},
        **{word: word for word in ("eda", "bvp", "ecg", "emg", "eeg", "ppg")},
    }.items()
    for word in words.split()
}
LABEL_WORDS = frozenset({"label", "labels", "annotation", "annotations", "diary", "events", "elan", "boris"})
_KINDS = (
    "video videos cam camera cameras rgb frames images rate imu sensor sensors raw data export exports features "
    "phyphox empatica actigraph garmin polar gopro"
)
KIND_WORDS = frozenset({*STREAM_WORDS, *LABEL_WORDS, *_KINDS.split()})
_VARIANTS = (
    "wrist ankle hip waist chest thigh arm leg foot hand head pocket left right front back side top phone watch "
    "glasses linear total uncalibrated"
)
VARIANT_WORDS = frozenset(_VARIANTS.split())
"""They tell two streams of one kind apart."""

_WORD = re.compile(r"\d+|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+")
_SUBJECT = re.compile(r"(?<![a-z])(subject|subj|sub|participant|person|patient|user|p|s)[-_ ]?\d+", re.IGNORECASE)
_NOT_PEOPLE = re.compile(r"(train|test|val|fold|split|day|week|session|visit|trial|batch|\d{4}-\d\d).*", re.IGNORECASE)


def _plain(word: str) -> str:
    return (word.lstrip("0") or "0") if word.isdecimal() else word.casefold()


@lru_cache(maxsize=100_000)
def words(*parts: str) -> Words:
    """In lower case and without leading zeros: `wristAcc_P01` gives wrist, acc, p and 1."""
    return tuple(_plain(word) for part in parts for word in _WORD.findall(normalize("NFC", part)))


def without(parts: Sequence[str], unwanted: Collection[str]) -> list[str]:
    """A path's parts less some words. A folder goes too if the names below it repeat its own."""
    kept: list[str] = []
    for part in reversed(parts):
        text = _WORD.sub(lambda word: "" if _plain(word[0]) in unwanted else word[0], normalize("NFC", part))
        text = re.sub(r"([-_ .])[-_ .]+", r"\1", re.sub(r"^[\W_]+|[-_ .]+$", "", text))
        if (own := words(text)) and not any(f" {' '.join(own)} " in f" {' '.join(words(each))} " for each in kept):
            kept.insert(0, text)
    return kept


def subjects(recordings: Sequence[Sequence[str]]) -> list[str] | None:
    """Each recording's person, if all their paths show one: as in `P01`, or as the folder above the sessions."""
    marked = [match for parts in recordings if (match := _SUBJECT.search("/".join(parts)))]
    if len(marked) == len(recordings):
        spellings: dict[Words, str] = {}
        people = [spellings.setdefault(words(match[0]), match[0]) for match in marked]
        # Alone, s1 and s2 are as likely to be sessions.
        if len(spellings) < len(people) or all(match[1].lower() != "s" for match in marked):
            return people
    folders = [parts[0] for parts in recordings if len(parts) > 1 and not _NOT_PEOPLE.fullmatch(parts[0])]
    return folders if len(folders) == len(recordings) and len(set(folders)) > 1 else None
