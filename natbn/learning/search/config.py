"""Every tuned constant of the search. Scores, gains and losses are in nats, and work is in values swept.

Figures are from the recovery tasks, unless they name a table. `python -m bench DATA ablation` measures the stages.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class SearchConfig:
    """Kernels read the first three groups, through the struct in `natbn_core/search/config.pxd`."""

    # Choosing a child's parents.
    tries: int = 4
    """Promising parents that may disappoint before a family stops growing. One more: 2% less KL, 10% more time."""
    most_arc_tries: int = 12
    """Promising parents that hill climbing scores in full."""
    guess_margin: float = 4.0
    """How far a guess may fall short of the score. At 2, a sixth of the work is saved, for 5% of the KL divergence."""
    most_losing_guesses: int = 64
    """Those that are kept although they promise no gain. Keeping all takes 1.6 times the memory on 1,000 columns."""
    least_loss: float = 1.0
    """A parent that is guessed to be worth less is tried without."""
    lookahead_loss: float = 14.0
    """What a new parent may lose, and still be tried beside one more."""
    most_joined: int = 3
    """Parents that may be added at once, since they may matter only together."""
    joined_loss: float = 5.0
    """What each of those may lose, before the family is given up."""
    most_inherited: int = 8
    """The parents of both ends of a reversed arc, up to which the new child tries those of the old."""
    overtaking_steps: float = 8.0
    """A NAT keeps growing while so many more steps like its next would take it past its table."""

    # Their NATs.
    most_single_causals: int = 400
    """Of a NAT that is tried: a fit's cost grows with the square of this."""
    far_behind: float = 30.0
    """A table or NAT that trails the other by this much is not followed to the neighbours, which saves a fifth."""
    small_family: int = 5
    """With fewer parents, both kinds are followed anyway, since one parent can turn the scales."""
    small_nat: float = 1e4
    """The work of one evaluation, below which a new NAT is also grown afresh. At 2,000, 3% more KL divergence."""
    least_misfit: float = 2.0
    """A tree is searched only if its likelihood falls this far short of what the right one would have."""
    cause_loss: float = 10.0
    """About what a useless cause costs. A fit that promises less is given up."""
    rebuilt_deficit: float = 15.0
    """How far a new NAT may trail what it must beat, and still be grown afresh. Real tables always misfit."""
    polished_deficit: float = 5.0
    """The same for being polished."""
    tree_work: float = 2e6
    """That one search for a tree, its inactive states and its order may take."""
    tree_patience: int = 12
    """Perturbations of a tree that may fail in a row. At 8, the KL divergence is 2% more under shuffled states."""

    # Moving a variable through the order.
    sink_patience: int = 3
    """Children that it may pass in a row without a gain. At 1, the KL divergence is 9% more."""
    lift_patience: int = 1
    """The same for parents. Without passing any, it is 6% more."""
    deepest_loss: float = 25.0
    """It goes no further once it has lost this much."""
    wide_family: int = 6
    """With more parents, or past a wider NAT, only promising arcs are reversed. At 0, the KL divergence is 10% more."""
    hopeless_reversal: float = 20.0
    """The guessed loss from which a reversal does not promise."""
    regrown_deficit: float = 5.0
    """A family that loses a parent seeks others only if they could bring the move this near to a gain."""
    explored_deficit: float = 2.0
    """A new tree is sought if the move lacks no more than so many times what the new parent gained."""
    most_forced: int = 3
    """Steps of a perturbation."""
    most_recovering: int = 12
    """Variables that are then moved, before it is judged."""

    # The stages.
    round_size: int = 32
    """Moves that are proposed for one state. More keep more threads busy, and more of them are out of date."""
    first_round: int = 12
    """Moves of a stage's first round, which shows how many the budget can pay for, and of each of perturbation."""
    least_rounds: int = 3
    """That a pass over all variables takes, so that a small table's budget can end it."""
    least_gain: float = 1.0
    """Of one turn of refining, for another to follow."""
    unlisted_share: float = 0.5
    """Of the NATs, past which the listed states are doubted everywhere. It is about 0.1 or 0.9 where that is known."""
    most_voters: int = 16
    """Families that are asked about that."""
    parity_columns: int = 160
    """The evenest columns, among which the inputs of an exclusive or are sought. Each pair costs a sweep."""
    parity_unevenness: float = 0.05
    """In nats a record, the most by which such a column's entropy may fall short of an even one's."""
    unrelated: float = 10.0
    """A pair of columns that shares less gets no arc of its own, or only just."""
    price_step: float = 4.0
    """Under `max_query_cells`, by how much the price of a cell falls at a time."""
    first_price: float = 0.1
    """In nats for each record."""
    small_clique: int = 512
    """Cells for each column, below which NATs take part from the start. Tables would leave them no room."""
    full_share: float = 0.9
    """Of `max_query_cells`, from which the price falls no further."""

    # The budget, all of which `effort` scales. A pass is the work of reading the table once.
    passes_a_nat: float = 1.5
    """What a stage earns by each nat that it gains. Unlimited, a survey gains 0.2 nats a row in tenfold time."""
    table_passes: float = 200.0
    """With which the stages for tables start."""
    nat_passes: float = 80.0
    """With which those for NATs start."""
    perturbation_share: float = 0.25
    """Of the work so far, with which perturbation starts."""
    perturbation_gain: float = 0.3
    """For each arc, what it must gain to earn as much work again. It gains 0.1 nats a row on plants."""
    most_perturbation: float = 5.0
    """Times the work so far, after which it ends anyway."""
    patience: float = 4.0
    """Perturbations for each variable that may fail in a row."""
    least_work: float = 4e7
    """Up to this much, a search goes on perturbing anyway. That mends a lone NAT's misdirected arcs."""
    least_share: float = 6e7
    """Of the work, that one move may take, however many share the budget."""
    overhead_rows: int = 2_000
    """What a pass costs beyond its records."""
    least_pass: float = 2e5
    """The least that one counts as in a fresh search, so that a narrow table's one wide NAT is still found."""
    evaluations_a_tree: float = 200.0
    """About what a search for a tree takes, by which a round is fitted to the budget."""

    # Threads, which change no result.
    threaded_cells: float = 2e4
    """Of the table, below which a round is over before a second thread has started."""
    threaded_climb_cells: float = 1e6
    """The same for hill climbing among tables, whose threads take the GIL after each sweep."""

    # The "quick" search.
    quick_effort: float = 0.1
    """By which it scales `effort`."""
    quick_nat_passes: float = 60.0
    """In place of `nat_passes`."""
    quick_voters: int = 3
    """In place of `most_voters`."""
    quick_tree_work: float = 3e5
    """In place of `tree_work`. With those three, an ensemble of nltcs takes half the time."""
    leading_passes: float = 800.0
    """With which it goes on where most families are NATs. That takes a quarter off an ensemble's KL."""

    def for_quick(self) -> SearchConfig:
        """With the constants of the "quick" search in place of the usual ones."""
        return replace(
            self, most_voters=self.quick_voters, nat_passes=self.quick_nat_passes, tree_work=self.quick_tree_work
        )
