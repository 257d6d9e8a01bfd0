"""When two spellings are one label."""

import re

import numpy as np

from natbn.errors import NatbnError

type Label = str | int | float | bool
type Key = str | int | float

# No leading zeros: 007 is a code. The bounds keep long digit strings away from int() and float().
_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]{0,39})(\.[0-9]*)?|(\.[0-9]+))([eE][+-]?[0-9]{1,2})?")
_CASELESS = frozenset({"yes", "no", "true", "false"})


def plain_label(label: object) -> Label:
    """The label as a built-in value, which JSON can hold."""
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, str | int) or (isinstance(label, float) and np.isfinite(label)):
        return label
    raise NatbnError(f"{label!r} cannot be a state; give a string, a finite number or a bool")


def label_key(label: Label) -> Key:
    """What all spellings of a label share: 1, 1.0 and "1" have one key, as have True, "True" and "TRUE"."""
    if isinstance(label, bool):
        return "true" if label else "false"
    if not isinstance(label, str):
        return label
    if number := _NUMBER.fullmatch(label):
        return float(label) if number.lastindex else int(label)
    return label.lower() if label.lower() in _CASELESS else label
