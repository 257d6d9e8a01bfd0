"""Names and numbers as people read them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, starmap
from math import floor, log10
from unicodedata import combining, east_asian_width

# Control characters, those that reorder or break a line, and those that XML or UTF-8 cannot hold.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_EIGHTHS = " ▏▎▍▌▋▊▉"


def printable(text: str) -> str:
    """The text with each control character spelled as its escape."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def whole(label: object) -> str:
    """A name or state on one line, never blank."""
    text = printable(str(label))
    return text if text.strip() else repr(text)


def shown(label: object, most: int = 80) -> str:
    """As `whole`, but a longer one than `most` loses its middle."""
    text = whole(label)
    return f"{text[: most // 2]}…{text[1 - most // 2 :]}" if len(text) > most else text


type Shortener = Callable[[object], str]


def shortener(labels: Iterable[object], most: int = 80) -> Shortener:
    """As `shown`, but those of `labels` that would look alike keep the part in which they differ, or all."""
    alike: dict[str, list[str]] = {}
    for text in sorted(set(map(whole, labels))):
        alike.setdefault(shown(text, most), []).append(text)
    apart: dict[str, str] = {}
    for group in alike.values():
        if len(group) > 1:
            shared = pairwise([0, *starmap(_common_start, pairwise(group)), 0])
            apart |= {text: _around(text, max(beside), most) for text, beside in zip(group, shared, strict=True)}
    counts = Counter(apart.values())
    apart = {text: own if counts[own] == 1 else text for text, own in apart.items()}
    return lambda label: apart.get(whole(label)) or shown(label, most)


def _common_start(one: str, other: str) -> int:
    return next((at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), len(one))


def _around(text: str, place: int, most: int) -> str:
    """The start of a text, its part from the word that holds `place`, and the end that `shown` keeps."""
    start = max(text.rfind(" ", 0, place) + 1, place - most // 5, most // 4)
    stop, end = start + most // 3, len(text) + 1 - most // 2
    return f"{text[: most // 4]}…{text[start:stop]}{'…' * (stop < end)}{text[max(stop, end) :]}"


def counted(count: int, noun: str) -> str:
    """Such as "1 arc" and "1,200 arcs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(probability: float, digits: int = 0) -> str:
    """A percentage with at least so many decimals. Near 0 or 100, the gap keeps two significant digits."""
    rest = 1 - probability
    if 0 < probability < 1e-7:
        return f"{100 * probability:.1e}%"
    if 1e-12 < rest < 1e-7:
        return ">99.99999%"
    nearest = float(f"{100 * min(probability, rest if 1e-12 < rest < 0.01 else 1):.2g}")
    return f"{probability:.{max(digits, 1 - floor(log10(nearest)) if nearest > 0 else 0)}%}"


def points(shift: float) -> str:
    """A difference of probabilities in percentage points, with its sign."""
    return "0" if abs(shift) < 1e-12 else ("−" if shift < 0 else "+") + percent(min(abs(shift), 1), 1)[:-1]


def bar(share: float, length: int = 10) -> str:
    """A bar of `length` characters, filled to an eighth of one."""
    whole, part = divmod(round(8 * length * share), 8)
    return ("█" * whole + _EIGHTHS[part].strip()).ljust(length, "·")


def largest(values: Sequence[float], most: int) -> list[int]:
    """The positions of the `most` largest values, in their own order."""
    return sorted(sorted(range(len(values)), key=lambda at: -values[at])[:most])


def aligned(rows: Iterable[Sequence[str]], right: Sequence[int] = (), indent: str = "  ") -> list[str]:
    """Rows as lines, in columns. Those in `right` are flush right. A row of one cell runs across the columns."""
    rows = list(rows)
    widths: dict[int, int] = {}
    for row in rows:
        for column, cell in enumerate(row if len(row) > 1 else ()):
            widths[column] = max(widths.get(column, 0), _width(cell))

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths.get(column, 0) - _width(cell))
        return gap + cell if column in right else cell + gap

    return [(indent + "  ".join(padded(*cell) for cell in enumerate(row))).rstrip() for row in rows]


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text if not combining(c))
