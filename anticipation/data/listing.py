"""Long lists, cut short for messages."""

from collections.abc import Iterable, Sequence


def some(names: Iterable[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    return ", ".join(names) if len(names) <= most + 1 else f"{', '.join(names[:most])} and {len(names) - most:,} more"


def first_lines(lines: Sequence[str], most: int, elsewhere: str = "") -> list[str]:
    """The first few lines, and one that counts the rest. `elsewhere` ends that one, to say where they are."""
    if len(lines) <= most + 1:
        return list(lines)
    return [*lines[:most], f"... and {len(lines) - most:,} more{elsewhere}."]
