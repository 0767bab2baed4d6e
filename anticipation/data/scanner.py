"""One compiled pass from the bytes of delimited text to numbers.

It takes only what is written plainly, and marks every other line to be read cell by cell. General readers are
several times slower here: they build a string for each clock time, and give up on a whole block for one odd cell.
"""

import numpy as np
from numba import njit

from anticipation.core import Array

IGNORED, TIME_NUMBER, TIME_TEXT = -1, -2, -3
"""What a column is for. A channel has its position among the values instead."""

PLAIN, NEW_MINUTE, ODD, BLANK = range(4)
"""What a line is. NEW_MINUTE is plain, but its time text differs from the last line's by more than its seconds."""

_LF, _CR, _SPACE, _QUOTE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _COLON, _E = b'\n\r "+,-.0:e'
_LOWER_CASE = 32
_NAN, _NA, _NULL = (int.from_bytes(word) for word in (b"nan", b"na", b"null"))
_POWERS_OF_TEN = np.array([float(10**power) for power in range(80)])
_MAX_DIGITS = 19
# Counting references to the bytes, at every cell, would take as long as reading them.
_inlined = njit(error_model="numpy", forceinline=True, _nrt=False)  # type: ignore[call-overload]


@njit(cache=True, nogil=True, error_model="numpy")
def scan(data: Array, separator: int, roles: Array, point: bool, comma: bool) -> tuple[Array, Array, Array, Array]:
    """Read every line of `data`, which must end with a line end.

    Args:
        data: Bytes, shape (size,).
        separator: A space stands for any run of spaces.
        roles: One per column.
        point: Whether `1.234` is known to be a decimal.
        comma: Whether `1,234` is.

    Returns:
        Per line: where it starts (and, last, where the data end), its kind, its time or the seconds in its time
        text, and its values.
    """
    capacity = 0
    for index in range(len(data)):
        capacity += (data[index] == _LF) | (data[index] == _CR)
    starts, kinds = np.empty(capacity + 1, np.int64), np.empty(capacity, np.uint8)
    times, values = np.full(capacity, np.nan), np.full((capacity, max(roles.max() + 1, 0)), np.nan)
    # Unsigned positions spare each byte a test for a negative index.
    at, one, end = np.uint64(0), np.uint64(1), np.uint64(len(data))
    row, last_minute = 0, 0
    while at < end:
        starts[row] = at
        kind, column, minute, has_text, has_seconds = BLANK, 0, 1, False, False
        while True:
            while data[at] == _SPACE:
                at += one
            if (data[at] == _LF or data[at] == _CR) and (column == 0 or separator == _SPACE):
                break
            kind = PLAIN
            quoted = data[at] == _QUOTE
            at += np.uint64(quoted)
            stop = _QUOTE if quoted else separator
            role = roles[column] if column < len(roles) else TIME_NUMBER
            if role in (IGNORED, TIME_TEXT):
                has_text |= role == TIME_TEXT
                colons = 0
                while data[at] != stop and data[at] != _LF and data[at] != _CR:
                    byte = data[at]
                    at += one
                    if role == TIME_TEXT:
                        minute = minute * 131 + byte
                        colons += byte == _COLON
                        if byte == _COLON and colons == 2:
                            times[row], at = _seconds(data, at, stop)
                            has_seconds = times[row] < 60
            elif data[at] != stop and data[at] != _LF and data[at] != _CR:
                number, at, plain = _number(data, at, stop, point, comma)
                if not plain or column >= len(roles):
                    kind = ODD
                    break
                if role == TIME_NUMBER:
                    times[row] = number
                else:
                    values[row, role] = number
            if quoted:
                if data[at] != _QUOTE:
                    kind = ODD
                    break
                at += one
            column += 1
            if data[at] != separator:
                while data[at] == _SPACE:
                    at += one
                if data[at] != separator:
                    kind = kind if data[at] == _LF or data[at] == _CR else ODD
                    break
            at += one
        while data[at] != _LF and data[at] != _CR:
            at += one
        at += one + np.uint64(data[at] == _CR and at + one < end and data[at + one] == _LF)
        if kind == PLAIN and has_text:
            kind = ODD if not has_seconds else PLAIN if minute == last_minute else NEW_MINUTE
        last_minute = minute if kind <= NEW_MINUTE else 0
        kinds[row] = kind
        row += 1
    starts[row] = at
    return starts[: row + 1], kinds[:row], times[:row], values[:row]


@_inlined
def _seconds(data: Array, at: np.uint64, stop: int) -> tuple[float, np.uint64]:
    """Two digits and any fraction, or infinity for anything else."""
    one = np.uint64(1)
    whole, digits, at = _digits(data, at, np.uint64(0))
    fraction, decimals = np.uint64(0), 0
    if data[at] != stop and (data[at] == _POINT or data[at] == _COMMA or data[at] == _COLON):
        fraction, decimals, at = _digits(data, at + one, fraction)
    return whole + fraction / _POWERS_OF_TEN[decimals] if digits == 2 and decimals <= 12 else np.inf, at


@_inlined
def _digits(data: Array, at: np.uint64, total: np.uint64) -> tuple[np.uint64, int, np.uint64]:
    """Append a run of digits to `total`, and count them. Past 19 digits the total is wrong."""
    first = at
    while np.uint8(data[at] - _ZERO) < 10:
        total = total * np.uint64(10) + np.uint64(data[at] - _ZERO)
        at += np.uint64(1)
    return total, int(np.int64(at - first)), at


@_inlined
def _number(data: Array, at: np.uint64, stop: int, point: bool, comma: bool) -> tuple[float, np.uint64, bool]:
    """A number, where it ends, and whether it was plain. It is exact to 15 digits, and beyond to a rounding error."""
    one = np.uint64(1)
    negative = data[at] == _MINUS
    at += np.uint64(negative | (data[at] == _PLUS))
    total, digits, at = _digits(data, at, np.uint64(0))
    decimals, plain = 0, True
    significant = digits if total else 0
    if data[at] == _POINT or (data[at] == _COMMA and stop != _COMMA):
        known = point if data[at] == _POINT else comma
        at += one
        while not total and data[at] == _ZERO:
            at, decimals = at + one, decimals + 1
        total, count, at = _digits(data, at, total)
        decimals, significant = decimals + count, significant + count
        plain = known or decimals != 3
    elif not digits:
        word = 0
        while data[at] > _COLON and word < 1 << 32:
            word, at = word << 8 | data[at] | _LOWER_CASE, at + one
        return np.nan, at, not negative and word in (_NAN, _NA, _NULL)
    power = -decimals
    if data[at] | _LOWER_CASE == _E:
        at += one
        downward = data[at] == _MINUS
        exponent, count, at = _digits(data, at + np.uint64(downward | (data[at] == _PLUS)), np.uint64(0))
        plain &= 0 < count < 4
        power += int(np.int64(exponent)) * (-1 if downward else 1)
    if (
        not plain
        or not digits + decimals
        or max(significant, digits) > _MAX_DIGITS
        or abs(power) >= len(_POWERS_OF_TEN)
    ):
        return np.nan, at, False
    size = total / _POWERS_OF_TEN[-power] if power < 0 else total * _POWERS_OF_TEN[power]
    return size * (1 - 2 * negative), at, True
