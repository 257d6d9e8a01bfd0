"""The answers of a mixture, row by row."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from natbn.data.dataset import Dataset
from natbn.errors import ImpossibleEvidence
from natbn.inference.compiled import Compiled
from natbn.inference.exact.batches import check_possible
from natbn.inference.gaps import Gaps
from natbn.inference.limits import LOG_TOLERANCE, Limits
from natbn.inference.mixtures import blended, chosen_members, within
from natbn.inference.results import Weighed, errors_of, with_errors
from natbn.inference.rows import Rows
from natbn.inference.sampling import random_key, records_of
from natbn_core.arrays import Codes, Floats


class MixedRows:
    """As `Rows`, for several members."""

    def __init__(self, members: Sequence[Compiled], codes: Codes, limits: Limits) -> None:
        self._members, self._codes, self._limits = members, codes, limits
        self._of_weights = limits._replace(tolerance=limits.tolerance and LOG_TOLERANCE)

    def log_likelihood(self) -> Floats:
        """As `Ensemble.log_likelihood`."""
        parts = (_weights(member, self._codes, self._limits) for member in self._members)
        found = blended(parts, len(self._members), slice(0))
        return with_errors(found.logs, found.errors and found.errors[0])

    def posteriors(self, target: int) -> Floats:
        """As `Ensemble.predict_proba`."""

        def attempt(own: Limits, of_logs: Limits) -> Weighed:
            def part(member: Compiled, codes: Codes) -> Weighed:
                with Rows(member, codes, own) as rows:
                    found = rows.posteriors(target)
                chances, errors, filled = np.asarray(found), errors_of(found), codes.copy(order="F")
                # P(row) is P(row, state) / P(state | row), and a row without gaps is ten times as quick to score.
                exact = np.ones(len(codes), bool) if errors is None else ~errors.any(axis=1)
                filled[:, target] = np.where(exact, chances.argmax(axis=1), -1)
                weights = _weights(member, filled, of_logs)
                logs = weights.logs - exact * np.log(np.take_along_axis(chances, filled[:, [target]], 1)[:, 0] + ~exact)
                return weights._replace(logs=logs).of_values(chances, errors)

            return self._mixed(part, np.s_[:, None])

        found = within(self._limits, attempt)
        return with_errors(found.values, found.errors and found.errors[1])

    def marginals(self, gaps: Gaps, power: float = 1) -> Weighed:
        """The posterior of every missing cell, with each member weighed by this power of its likelihood."""

        def part(member: Compiled, codes: Codes) -> Weighed:
            with Rows(member, codes, self._limits) as rows:
                found = rows.marginals(gaps)
            return found._replace(logs=power * found.logs)

        return self._mixed(part, gaps.owners())

    def _mixed(self, part: Callable[[Compiled, Codes], Weighed], owners: object) -> Weighed:
        def allowing(member: Compiled) -> Weighed:
            try:
                return part(member, self._codes)
            except ImpossibleEvidence:  # The rows that this member rules out are asked as blanks, and get no weight.
                barred = _weights(member, self._codes, self._of_weights).logs == -inf
                found = part(member, np.asfortranarray(np.where(barred[:, None], -1, self._codes)))
                return found._replace(logs=np.where(barred, -inf, found.logs))

        found = blended(map(allowing, self._members), len(self._members), owners)
        check_possible(found.logs)
        return found

    def imputed(self, method: str) -> Dataset:
        """As `Ensemble.impute`."""
        variables = self._members[0].model.variables
        if method == "sample":
            return self._drawn()
        gaps = Gaps(self._codes, self._members[0].sizes)
        found = self.marginals(gaps)
        codes = gaps.modes(found.values)
        if method == "marginal":
            return records_of(variables, codes, found.estimated)
        several = np.count_nonzero(self._codes < 0, axis=1) > 1
        codes[several] = self._likeliest(np.asfortranarray(self._codes[several]), np.asfortranarray(codes[several]))
        return records_of(variables, codes, several)

    def _likeliest(self, codes: Codes, best: Codes) -> Codes:
        """Of these completions and each member's own explanation, the one that the mixture finds likeliest."""
        bar = MixedRows(self._members, best, self._limits).log_likelihood()
        for member in self._members:
            allowed = np.flatnonzero(_weights(member, codes, self._of_weights).logs > -inf)
            with Rows(member, np.asfortranarray(codes[allowed]), self._limits) as rows:
                rival = rows.imputed("joint").codes
            logs = MixedRows(self._members, rival, self._limits).log_likelihood()
            better = logs > bar[allowed]
            best[allowed[better]], bar[allowed[better]] = rival[better], logs[better]
        return best

    def _drawn(self) -> Dataset:
        weights = [_weights(member, self._codes, self._of_weights) for member in self._members]
        whole = blended(weights, len(weights), slice(0))
        check_possible(whole.logs)
        rng, codes = np.random.default_rng(random_key(self._limits.seed)), self._codes.copy(order="F")
        seeds, estimated = rng.integers(2**62, size=len(weights)).tolist(), whole.estimated
        chosen = chosen_members(np.array([own.logs for own in weights]), rng.random(len(codes)))
        for at, (member, seed) in enumerate(zip(self._members, seeds, strict=True)):
            with Rows(member, np.asfortranarray(codes[chosen == at]), self._limits._replace(seed=seed)) as rows:
                own = rows.imputed("sample")
            codes[chosen == at] = own.codes
            estimated[chosen == at] |= False if own.estimated is None else own.estimated
        return records_of(self._members[0].model.variables, codes, estimated)


def _weights(member: Compiled, codes: Codes, limits: Limits) -> Weighed:
    with Rows(member, codes, limits) as rows:
        logs = rows.log_likelihood()
    return Weighed.of(np.asarray(logs), np.zeros(0), errors_of(logs), None)
