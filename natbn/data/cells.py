"""What a cell means: a label, a number or a gap. And the order of a column's labels."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from math import isinf
from typing import Any

import numpy as np

from natbn.errors import DataError
from natbn.model.labels import Label, label_key
from natbn_core.arrays import Floats

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"})

NEGATIVES = ("no", "false", "absent", "none", "never", "negative", "off", "n", "zero")
_SCALE = ("low", "mild", "small", "normal", "medium", "moderate", "high", "severe", "large")
_RANKS = {word: rank - len(NEGATIVES) for rank, word in enumerate(NEGATIVES)} | {w: r + 1 for r, w in enumerate(_SCALE)}
_DIGITS = re.compile(r"([0-9]{1,18})")
_RANGE = re.compile(r"([<>]=?|[≤≥\[(])? ?[$€£¥]?(-inf|-?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?)")
_FORMULA = re.compile(r"[=@]|[+-].", re.DOTALL)
_NOT_PLAIN = re.compile(r"[^0-9eE.+\n -]|\n *[+-]?0[0-9]")
_DECIMAL_POINT = re.compile(r"\.(?![0-9]{3}(?![0-9]))|(?<![0-9])0?\.|[0-9]{4}\.")  # One that cannot mark thousands.
_DECORATION = re.compile(r"^([+-]?)[$€£¥] ?|\s?[$€£¥%]$")
_GROUPED = {
    mark: re.compile(rf"[+-]?(?:[1-9][0-9]{{0,2}}(?:[{group}'’\s][0-9]{{3}})+|[1-9][0-9]*|0|(?=[{mark}][0-9]))"
                     rf"(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?")
    for mark, group in (".,", ",.")
}  # fmt: skip
_TO_PLAIN = {mark: str.maketrans(mark, ".", f"{group}'’ \xa0\u202f") for mark, group in (".,", ",.")}


class Verbatim(str):
    """Text that is a label even if it looks like a gap."""

    __slots__ = ()


class Unread(str):
    """A cell of a text file that is passed on as it stood."""

    __slots__ = ()


def escaped(text: str) -> str:
    """Text for a CSV cell: behind an apostrophe if a spreadsheet would run it, or reading would change it."""
    if type(text) is Unread:
        return f"'{text}" if _is_formula(text.strip()) else text
    return f"'{text}" if _needs_escape(text) else text


def _needs_escape(text: str) -> bool:
    bare = text.lstrip("'")
    if bare in MISSING or bare != _tidied(bare):
        return True
    return _is_formula(bare)


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and isinstance(label_key(text), str)


def cleaned(text: str) -> str:
    """A text file's cell without the spaces around it. It undoes `escaped`."""
    if text[:1] == "'" and _needs_escape(text[1:]):
        return Verbatim(text[1:])
    return _tidied(text)


def _tidied(text: str) -> str:
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))


def folded(name: str) -> str:
    """A column's name without its letter case, and with one mark between words: "Off Work" is "off_work"."""
    return "_".join(_tidied(name).casefold().split())


def lookalikes(labels: Iterable[Label]) -> list[str]:
    """The labels that differ from another only in case, width, spacing or a final full stop."""
    groups: dict[str, list[str]] = {}
    for label in labels:
        if isinstance(label, str):
            shape = "".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
            groups.setdefault(shape, []).append(label)
    return [label for group in groups.values() if len(group) > 1 for label in group]


def as_label(cell: Any, from_text: bool) -> Label | None:
    """A cell as a built-in value, or None for a null. Dates and the like become text."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, str):
        return cleaned(cell) if from_text else cell if type(cell) is Verbatim else cell.strip()
    if isinstance(cell, float | Decimal):
        return None if cell != cell else str(float(cell)) if isinf(cell) else float(cell)
    if cell is None or isinstance(cell, int):
        return cell
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace").strip()
    return str(cell).removesuffix(" 00:00:00")


def in_order(labels: Iterable[Label]) -> list[Label]:
    """Words for absence, then rising numbers, then text, with x2 before x10, low before high and <5 before [5, 9)."""
    labels = list(labels)
    ranges = {label: found for label in labels if (found := _RANGE.match(str(label)))}
    if len(ranges) == len(labels) and any(found[1] for found in ranges.values()):
        return sorted(labels, key=lambda label: _start(ranges[label]))
    scale = all(_RANKS.get(str(label).lower()) for label in labels)

    def rank(label: Label) -> tuple[Any, ...]:
        key = label_key(label)
        if not isinstance(key, str):
            return 0, 0, key, ""
        if _DIGITS.fullmatch(key):
            return 0, 0, int(key), key
        parts: list[Any] = _DIGITS.split(key.lower())
        parts[1::2] = map(int, parts[1::2])
        place = _RANKS.get(key.lower(), 0)
        return place if scale else min(place, 0), 1, parts, key

    return sorted(labels, key=rank)


def _start(found: re.Match[str]) -> tuple[float, int, str]:
    mark = (found[1] or "[")[0]
    number = found[2].split(",")[0] if found[1] in ("[", "(") else found[2].replace(",", "")  # (100,200] is a pair.
    return float(number), (mark in ">≥(") - (mark in "<≤"), found.string


def has_unit(label: object) -> bool:
    """Whether a label is text with a currency or percent sign."""
    return isinstance(label, str) and bool(_DECORATION.search(label))


def plain_numbers(cells: list[Any], decimal: str | None) -> Floats | None:
    """The cells as floats, if all are plainly numbers: the common case, with no Python code run for each cell."""
    kinds = set(map(type, cells))
    if kinds == {str}:
        text = "\n" + "\n".join(cells)
        if _NOT_PLAIN.search(text) or (decimal == "," and "." in text and not _DECIMAL_POINT.search(text)):
            return None
    elif not kinds <= {int, float}:
        return None
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError, OverflowError:
        return None


def written_numbers(name: str, labels: list[Label], decimal: str | None, likely: str | None) -> Floats:
    """Numbers as people write them (1.234,5 or $12 or 40%), with NaN for other labels.

    Unless `decimal` gives it, the decimal mark is the one that reads more of the column, and then the `likely` one.
    """
    texts = [_DECORATION.sub(r"\1", label.replace("−", "-")) if isinstance(label, str) else label for label in labels]
    point, comma = (np.array([_number(text, mark) for text in texts], float) for mark in ".,")
    if decimal is None and (lead := np.isnan(comma).sum() - np.isnan(point).sum()):
        decimal = "." if lead > 0 else ","
    if decimal is None and len(unclear := np.flatnonzero((point < comma) | (point > comma))):
        at = unclear[0]
        mark = "," if "," in str(texts[at]) else "."
        decimal = likely or "."
        if (mark, likely) in ((",", None), (".", ",")):
            raise DataError(
                f"column {name!r} holds {labels[at]!r}, which could be {comma[at]:g} or {point[at]:g}; "
                "give decimal=',' or decimal='.'"
            )
    return comma if decimal == "," else point


def _number(label: Label, mark: str) -> float:
    if isinstance(label, bool):
        return np.nan
    if not isinstance(label, str):
        return float(str(label))
    if _GROUPED[mark].fullmatch(label):
        return float("".join(label.translate(_TO_PLAIN[mark]).split()))
    return float(label) if label.lower() in ("inf", "-inf", "+inf", "infinity", "-infinity") else np.nan
