"""The wording of a family's effects and parameters, which text, pictures and reports share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from natbn.drawing.causes import VERBS, Causes, Push
from natbn.drawing.effects import Change, Effect, Effects, Shift
from natbn.model.labels import Label
from natbn.model.tree import LEAK, Gate, Tree
from natbn.words import Shortener, counted, largest, percent


def distribution(states: Sequence[Label], chances: Sequence[float], most: int, short: Shortener) -> str:
    """Such as "mild 30%, severe 5.0%". Of more than `most` states, the likeliest come first and the rest are summed."""
    kept = largest(chances, most)
    if len(states) > most:
        kept = sorted((at for at in kept if chances[at] >= min(0.01, max(chances))), key=lambda at: -chances[at])
    colon = ":" * any(char.isdigit() for at in kept for char in short(states[at]))
    parts = [f"{short(states[at])}{colon} {percent(chances[at])}" for at in kept]
    if left := len(states) - len(kept):
        parts.append(f"{left:,} more{colon} {percent(max(0, sum(chances) - sum(chances[at] for at in kept)))}")
    return ", ".join(parts)


class Phrases(NamedTuple):
    """Words for a family's effects."""

    effects: Effects
    short: Shortener

    def given(self, change: Change) -> str:
        """Such as "flu = yes and cold = no"."""
        parents = self.effects.parents
        pairs = [f"{self.short(parents[axis].name)} = {self.short(parents[axis].states[at])}" for axis, at in change]
        return " and ".join([", ".join(pairs[:-1]), pairs[-1]] if len(pairs) > 2 else pairs)

    @property
    def baseline(self) -> str:
        """What the first row is called."""
        if self.effects.is_nat:
            return "no cause active"
        return "the usual case" if len(self.effects.parents) > 1 else self.given(((0, self.effects.baseline[0]),))

    @property
    def setting(self) -> str:
        """The parents' states at the baseline, where its name does not give them away."""
        effects = self.effects
        if effects.is_nat:
            wide = tuple((axis, at) for axis, at in enumerate(effects.baseline) if len(effects.parents[axis]) != 2)
            return f"inactive: {self.given(wide)}" if wide else ""
        return f"the usual case: {self.given(effects.whole_baseline)}" * (len(effects.parents) > 1)

    def direction(self, shift: Shift, numbers: bool = False) -> str:
        """Whether the state in focus rises or falls or, of several, which gains and which loses the most."""

        def span(state: int) -> str:
            ends = [[percent(own[state], digits) for own in (shift.before, shift.after)] for digits in range(3)]
            return " from {} to {}".format(*next((own for own in ends if own[0] != own[1]), ends[0])) * numbers

        if (extremes := shift.extremes) is None:
            return "no change"
        if (focus := self.effects.focus) is not None:
            return ("raises" if extremes[0] == focus else "lowers") + " it" * numbers + span(focus)
        gains, loses = (f"“{self.short(self.effects.variable.states[at])}”{span(at)}" for at in extremes)
        return f"raises {gains}, lowers {loses}"

    def exception(self, effect: Effect) -> str:
        """What a cause does in another context, if that is worth telling."""
        if (other := effect.exception) is None:
            return ""
        cause = f"{self.given(other.end[:1])} " * (len(effect.shift.end) > 1)
        return f"but with {self.given(other.start)}, {cause}{self.direction(other, numbers=True)}"

    @property
    def omitted(self) -> str:
        """What is not listed."""
        return f"and {counted(self.effects.omitted, 'weaker state')}" if self.effects.omitted else ""


def single_causal(causes: Causes, push: Push, most: int, short: Shortener) -> str:
    """The chances of the effect's levels above the lowest."""
    return distribution(causes.levels[1:], push.levels[1:], most, short) if len(causes.levels) > 1 else ""


def gate_rows(causes: Causes, most: int, short: Shortener) -> Iterator[list[str]]:
    """A NAT's tree, drawn in characters, with the single-causals beside its leaves."""

    def branch(tree: Tree, first: str, rest: str) -> Iterator[list[str]]:
        if isinstance(tree, Gate):
            yield [f"{first}{VERBS[tree.kind]} each other"]
            inputs = causes.inputs(tree)
            for own in inputs:
                fork, stem = ("└─ ", "   ") if own is inputs[-1] else ("├─ ", "│  ")
                yield from branch(own, rest + fork, rest + stem)
            return
        pushes = causes.pushes[tree]
        kept = [pushes[at] for at in largest([push.strength for push in pushes], most)]
        for push in kept:
            label = "(leak)" if tree is LEAK else f"{short(tree)} = {short(push.state)}"
            yield [(first if push is kept[0] else rest) + label, single_causal(causes, push, most, short)]
        if not pushes:
            yield [f"{first}({short(tree)} is never active)"]
        elif len(pushes) > len(kept):
            yield [f"{rest}(and {counted(len(pushes) - len(kept), 'weaker state')})"]

    return branch(causes.tree, "", "")


def gates_heading(causes: Causes, short: Shortener) -> str:
    """What stands above `gate_rows`."""
    return f"gates and single-causals, over {' < '.join(map(short, causes.levels))}"
