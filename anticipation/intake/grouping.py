"""Which files belong to one recording, and which column of the manifest each goes in."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from anticipation.intake.contents import Content
from anticipation.intake.names import KIND_WORDS, VARIANT_WORDS, Words, without, words

# Two streams of one kind in a recording are unusual, and two label files are impossible.
_CLASH, _LABEL_CLASH = 0.5, 2.0
# One recording among several with nothing left of its name means that too many words were taken for streams'.
_NAMELESS = 2.5
_RESERVED = ("recording", "subject", "fold", "started_at", "timezone", "labels", "label", "participant")


@dataclass(frozen=True, slots=True)
class Session:
    """The files of one recording.

    Attributes:
        parts: What their paths share, less the words that name streams. Empty for a lone session.
    """

    parts: Sequence[str]
    contents: list[Content]


def group(contents: Sequence[Content], labelled: set[Words]) -> tuple[list[Session], str]:
    """Try each ordinary layout, and keep the one that best joins unlike files without joining like ones.

    Args:
        labelled: The recordings that a label file for several of them names.

    Returns:
        The recordings, and the layout in words.
    """

    def fit(layout: tuple[list[Session], str]) -> tuple[float, int]:
        sessions = layout[0]
        nameless = len(sessions) > 1 and not all(session.parts for session in sessions)
        names = {words(*parts) for session in sessions for parts in (session.parts, session.parts[-1:])}
        return sum(map(_fit, sessions)) + 2 * len(names & labelled) - _NAMELESS * nameless, len(sessions)

    sessions, description = max(_layouts(contents), key=fit)
    while sessions and all(len(one.parts) > 1 and one.parts[0] == sessions[0].parts[0] for one in sessions):
        sessions = [Session(one.parts[1:], one.contents) for one in sessions]
    return sessions, description if len(sessions) > 1 else "all files are of one session"


def _layouts(contents: Sequence[Content]) -> Iterator[tuple[list[Session], str]]:
    """The ways to divide the files, those that win a tie first."""
    own = {word for found in _own_words(contents).values() for word in found}
    vocabularies = [frozenset(), KIND_WORDS, KIND_WORDS | own, KIND_WORDS | VARIANT_WORDS | own]

    def divided(paths: Sequence[Sequence[str]], unwanted: Collection[str]) -> list[Session]:
        sessions: dict[Words, Session] = {}
        for content, path in zip(contents, paths, strict=True):
            parts = without(path, unwanted)
            sessions.setdefault(words(*parts), Session(parts, [])).contents.append(content)
        return list(sessions.values())

    for depth in range(max((len(content.parts) for content in contents), default=0)):
        for unwanted in vocabularies:
            yield divided([content.parts[:-1][:depth] for content in contents], unwanted), "a folder for each"
    for folders in (slice(None), slice(-1, None)):
        for unwanted in reversed(vocabularies):
            paths = [content.parts[folders] for content in contents]
            yield divided(paths, unwanted), "files that share a name belong together"


def _fit(session: Session) -> float:
    labels = sum(content.kind == "labels" for content in session.contents)
    streams = {
        content.path: (content.likeness, VARIANT_WORDS.intersection(words(*content.parts)))
        for content in session.contents
        if content.kind != "labels"
    }
    sorts = len(set(streams.values()))
    unlike = sorts + bool(labels)
    return (unlike if unlike > 1 else 0) - _CLASH * (len(streams) - sorts) - _LABEL_CLASH * max(labels - 1, 0)


def _own_words(contents: Sequence[Content]) -> dict[tuple[str, ...], list[str]]:
    """For each sort of file, the words that all of that sort have in their paths, and no other file."""
    uses: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for content in contents:
        for word in dict.fromkeys(words(*content.parts)):
            uses[word][content.likeness] += 1
    files = Counter(content.likeness for content in contents)
    own = defaultdict(list)
    for word, sorts in uses.items():
        likeness, times = sorts.most_common(1)[0]
        if len(sorts) == 1 < len(files) and times == files[likeness] and word.isalpha():
            own[likeness].append(word)
    return own


def name_columns(sessions: Sequence[Session]) -> dict[Content, str]:
    """The column of every stream. Like streams of one recording are told apart by the words in which they differ."""
    contents = [content for session in sessions for content in session.contents]
    own = _own_words(contents)
    rivals: dict[tuple[str, ...], list[list[Content]]] = defaultdict(list)
    for session in sessions:
        alike = defaultdict(list)
        for content in session.contents:
            alike[content.likeness].append(content)
        for likeness, files in alike.items():
            rivals[likeness].append(files)
    columns: dict[Content, str] = {}
    taken = set(_RESERVED)
    # Streams whose names are settled have the first choice.
    for likeness, groups in sorted(rivals.items(), key=lambda item: not item[0][1]):
        first = groups[0][0]
        if first.kind == "labels":
            continue
        variants = _variants(groups)
        usual = Counter(variants.values())
        lone_channel = first.channels if first.kind == "sensor" and len(first.channels) == 1 else ()
        telling = [word for word in own.get(likeness, ()) if word not in KIND_WORDS]
        base = first.stream or "_".join(telling[-2:] or words(*lone_channel)) or first.kind
        names = {}
        # Only the stream called acceleration or heart_rate gets the features made for it, so one keeps that name.
        for rank, variant in enumerate(sorted(usual, key=lambda variant: (bool(variant), -usual[variant]))):
            if not variant or (first.stream and not rank):
                name = base
            else:
                name = f"{base}_{variant}" if variant[0].isdigit() else f"{variant}_{base}" if first.stream else variant
            names[variant] = next(free for n in count(1) if (free := f"{name}_{n}" if n > 1 else name) not in taken)
            taken.add(names[variant])
        columns |= {content: names[variant] for content, variant in variants.items()}
    return columns


def _variants(groups: Sequence[Sequence[Content]]) -> Mapping[Content, str]:
    """For like files, given by recording: the words that set each apart from the others there, or else its number."""
    telling: set[str] = set()
    for files in groups:
        each = [set(words(*content.parts)) for content in files]
        telling |= set.union(*each) - set.intersection(*each)
    telling -= KIND_WORDS
    variants = {
        content: "_".join(dict.fromkeys(word for word in words(*content.parts) if word in telling))
        for files in groups
        for content in files
    }
    distinct = all(len({variants[content] for content in files}) == len(files) for files in groups)
    if distinct and len(set(variants.values())) <= max(map(len, groups)):
        return variants
    return {content: str(place + 1) * bool(place) for files in groups for place, content in enumerate(files)}
