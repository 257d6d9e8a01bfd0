"""The marginals of unobserved findings, from the stored masses of a pass over the observed ones.

A gate stays on one side of a level only if each cause does. So the pass is run again, backwards, from the gate's last
cause to its first, for the part of the mass in which none has crossed. What crosses at a cause is settled by one
product with the mass stored before it, so nothing is subtracted.
"""

from natbn_core.common.arena cimport Arena, release, take, take_doubles, take_ints
from natbn_core.inference.findings cimport Job, check_bits, pass_states
from natbn_core.inference.packed cimport Net, Packed
from natbn_core.inference.pieces cimport Node, Piece


cdef struct Stage:  # A step of the pass.
    size_t cells
    size_t closed  # A mask of the findings that end here.
    int n_links, n_states
    const int* bits
    const double* weights
    const double* chances
    const double* before
    const double* after  # The derivative of the evidence by the mass after it.


cdef struct Sight:
    const Net* net
    const double* marginals
    Stage* stages
    int* stage_of  # By variable, or -1.
    int* leaf_at  # By stage: the leaf of the present gate whose cause it is, or -1.
    double* masses[2]
    double* spare
    double* weights
    double* slopes


cdef struct Cut:  # The levels from `low` up to `high` are those at which a gate's input has crossed.
    const Piece* nat
    int low, high


cdef struct Odds:
    double stays, crosses


cdef inline Odds odds_of(Cut cut, const Node* leaf, int state) noexcept nogil:
    cdef const double* row = cut.nat.rows + <size_t>(leaf.first_row + state) * cut.nat.levels
    cdef Odds odds = Odds(state == leaf.inactive, 0)
    cdef int level
    for level in range(cut.nat.levels):
        if cut.low <= level < cut.high:
            odds.crosses += row[level]
        else:
            odds.stays += row[level]
    return odds


cdef inline Odds either(Odds one, Odds other) noexcept nogil:
    return Odds(one.stays * other.stays, one.crosses + one.stays * other.crosses)


cdef Odds by_marginal(const Sight* sight, Cut cut, const Node* leaf) noexcept nogil:
    cdef Odds odds, total = Odds(0, 0)
    cdef double weight
    cdef int state
    if leaf.variable < 0:
        return odds_of(cut, leaf, 0)
    for state in range(sight.net.sizes[leaf.variable]):
        odds, weight = odds_of(cut, leaf, state), sight.marginals[sight.net.first_state[leaf.variable] + state]
        total = Odds(total.stays + weight * odds.stays, total.crosses + weight * odds.crosses)
    return total


cdef void reopen(const double* mass, size_t closed, size_t cells, double* out) noexcept nogil:
    """Only the cells in which the findings that have ended are explained count for anything."""
    cdef size_t cell, source = 0
    for cell in range(cells):
        out[cell] = mass[source] if cell & closed == closed else 0
        source += cell & closed == closed


cdef Odds by_pass(Sight* sight, Cut cut, int first, int last) noexcept nogil:
    cdef const Stage* stage
    cdef const double* weights
    cdef const Node* leaf
    cdef Odds total = Odds(0, 0)
    cdef Job job
    cdef int at, state, side = 0
    job.backward, job.spare, job.mass = True, sight.spare, sight.stages[last].after
    for at in reversed(range(first, last + 1)):
        stage, leaf = &sight.stages[at], &cut.nat.nodes[sight.leaf_at[at]] if sight.leaf_at[at] >= 0 else NULL
        if stage.closed and at < last:
            reopen(job.mass, stage.closed, stage.cells, sight.masses[side])
            job.mass, side = sight.masses[side], 1 - side
        job.cells, job.n_links, job.bits, job.out = stage.cells, stage.n_links, stage.bits, sight.masses[side]
        job.before, weights = NULL, stage.weights
        if leaf != NULL:
            job.before, weights, total.stays = stage.before, sight.weights, 0
            for state in range(stage.n_states):
                sight.weights[state] = stage.weights[state] * odds_of(cut, leaf, state).stays
        pass_states(&job, stage.n_states, weights, stage.chances, sight.slopes)
        for state in range(stage.n_states if leaf != NULL else 0):
            total.stays += sight.weights[state] * sight.slopes[state]
            total.crosses += stage.weights[state] * odds_of(cut, leaf, state).crosses * sight.slopes[state]
        job.mass, side = job.out, 1 - side
    return Odds(total.stays / (total.stays + total.crosses), total.crosses / (total.stays + total.crosses))


cdef void foresee_effect(Sight* sight, const Piece* nat, double* by_level) noexcept nogil:
    """A middle level is the difference of the two smaller tails."""
    cdef int n_leaves = (nat.n_nodes + 1) // 2, first = 1 << 30, last = -1, leaf, level, stage
    cdef bint direct = nat.nodes[nat.n_nodes - 1].direct
    cdef double below = 0, above = 1, next_below, next_above
    cdef Odds odds
    cdef Cut cut
    for leaf in range(n_leaves):
        stage = sight.stage_of[nat.nodes[leaf].variable]
        if stage >= 0:
            sight.leaf_at[stage], first, last = leaf, min(first, stage), max(last, stage)
    for level in range(1, nat.levels):
        cut = Cut(nat, 0, level) if direct else Cut(nat, level, nat.levels)
        odds = by_pass(sight, cut, first, last) if first < last else Odds(1, 0)
        for leaf in range(n_leaves):
            if first >= last or sight.stage_of[nat.nodes[leaf].variable] < 0:
                odds = either(odds, by_marginal(sight, cut, &nat.nodes[leaf]))
        next_below, next_above = odds.crosses if direct else odds.stays, odds.stays if direct else odds.crosses
        by_level[level - 1] = max(0.0, next_below - below if next_below <= above else above - next_above)
        below, above = next_below, next_above
    by_level[nat.levels - 1] = above
    for stage in range(first, last + 1):
        sight.leaf_at[stage] = -1


cdef int read_stage(Stage* stage, tuple step, int n_states) except -1:
    cdef const int[::1] bits = step[1]
    cdef const double[::1] weights = step[3], before = step[5], after = step[6]
    cdef const double[:, :, ::1] chances = step[4]
    if (
        not len(before) == len(after) > 0 or len(before) & (len(before) - 1) or not 0 <= step[2] < len(before)
        or not n_states <= len(weights) == len(chances) or (chances.shape[1], chances.shape[2]) != (len(bits), 2)
    ):
        raise ValueError("a step's arrays do not fit each other")
    check_bits(bits, len(before))
    stage[0] = Stage(
        len(before), step[2], len(bits), n_states, &bits[0], &weights[0], &chances[0, 0, 0], &before[0], &after[0]
    )
    return 0


def foresee(Packed packed not None, effects, list steps not None, double[::1] marginals not None):
    """Write the marginals of some effects, each one dual gate, or one direct gate with a leak.

    A step is (cause or -1, bits, a mask of the bits that it closes, weights, chances, mass before, derivative after),
    as `pass_cause` has them. The `marginals` of all causes are given, and those without a step are independent.
    """
    cdef const Net* net = &packed.net
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef Sight sight
    cdef const Piece* nat
    cdef double* by_level
    cdef size_t largest = 1
    cdef int at, cause, effect, state
    if len(marginals) != net.first_state[net.n]:
        raise ValueError("the marginals have the wrong length")
    try:
        sight.net, sight.marginals = net, &marginals[0]
        sight.stages, sight.leaf_at = <Stage*>take(&arena, len(steps), sizeof(Stage)), take_ints(&arena, len(steps), -1)
        sight.stage_of = take_ints(&arena, net.n + 1, -1) + 1  # The leak's variable is -1.
        for at in range(len(steps)):
            cause = steps[at][0]
            if not -1 <= cause < net.n:
                raise ValueError("a cause is out of range")
            read_stage(&sight.stages[at], steps[at], net.sizes[cause] if cause >= 0 else 2)
            sight.stage_of[cause], largest = at if cause >= 0 else -1, max(largest, sight.stages[at].cells)
        sight.masses[0], sight.masses[1] = take_doubles(&arena, largest), take_doubles(&arena, largest)
        sight.spare, by_level = take_doubles(&arena, largest), take_doubles(&arena, net.most_states)
        sight.weights, sight.slopes = take_doubles(&arena, net.most_states), take_doubles(&arena, net.most_states + 2)
        for effect in effects:
            if not 0 <= effect < net.n or not net.families[effect].nat.n_nodes:
                raise ValueError("an effect has no NAT")
            nat = &net.families[effect].nat
            with nogil:
                foresee_effect(&sight, nat, by_level)
            for state in range(nat.levels):
                marginals[net.first_state[effect] + state] = by_level[nat.level_of[state]]
    finally:
        release(&arena)
