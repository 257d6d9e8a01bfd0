"""Where a new cause belongs in a fitted NAT, guessed by least squares for about the cost of one evaluation.

Each cut is taken as a binary outcome of its own. A cause in state j changes the root's tail by
(1 − θ_j)·low + θ_j·high, or by 0 if inactive. The other causes have absorbed the mean of that change and would
give it back in a refit, so only its spread about the mean counts. The cause is taken to be independent of them.
"""

from libc.stdint cimport int16_t
from libc.string cimport memset

from natbn_core.common.loops cimport Singles
from natbn_core.nat.tree cimport DIRECT, DUAL, WIDTH, Nat, can_grade, gate_top, graft, n_nodes, n_states, row_of
from natbn_core.nat.fit cimport Aim, inactive_cost
from natbn_core.nat.passes cimport PANEL, Passes, load
from natbn_core.nat.steps cimport at, fill, level_counts, panel_row, pass_down, pass_up, scale
from natbn_core.common.scratch cimport Scratch

cdef extern from "dispatch.h" nogil:
    """
    NATBN_DISPATCH(tabulate_panel)
    NATBN_DISPATCH(score_leaf)
    """
    void tabulate_panel(Survey* survey)
    void score_leaf(Survey* survey)


cdef Survey* new_survey(Passes* passes, int n_slots, Scratch scratch) except NULL nogil:
    cdef Survey* survey = <Survey*> scratch.zeros(1, sizeof(Survey))
    cdef Py_ssize_t spots = n_nodes(&passes.groups.layout) + 1, pairs = spots * passes.n_cuts
    survey.passes, survey.n_slots = passes, n_slots
    survey.spots = <Place*> scratch.take(spots, sizeof(Place))
    survey.squares = <double*> scratch.take(pairs * (3 + 2 * n_slots) + 2 * n_slots, sizeof(double))
    survey.scores = survey.squares + 3 * pairs
    survey.shares = survey.scores + 2 * pairs * n_slots
    survey.tails = survey.shares + n_slots
    return survey


cdef void begin(Survey* survey, const Aim* aim, const Nat* nat) noexcept nogil:
    """List the spots that give distinct NATs, and clear the sums."""
    cdef Passes* p = survey.passes
    cdef int rank, node, kind
    load(p, nat)
    p.work += p.groups.n * p.n_cuts * p.n_nodes
    survey.n_spots = 0
    for rank in range(p.n_nodes):
        node = p.nodes[rank]
        for kind in range(1 if aim.only_dual else 2):
            if aim.leak_on_top and kind == DIRECT and (node == nat.layout.n_causes or node == nat.root):
                continue
            if gate_top(nat, node, kind) == node:
                survey.spots[survey.n_spots] = Place(node, kind, 0, False, survey.n_spots, 0)
                survey.n_spots += 1
    memset(survey.squares, 0, (survey.tails - survey.squares) * sizeof(double))


cdef inline void store_changes(
    Singles low, Singles high, const double* offset, const double* slope, const double* tail, const double* idle,
    int kind,
) noexcept nogil:
    """A cause at its gate's neutral value changes the output only where its sibling is idle."""
    cdef int i
    if kind == DUAL:
        for i in range(WIDTH):
            low[i], high[i] = (offset[i] - tail[i]) * idle[i], offset[i] + slope[i] - tail[i]
    else:
        for i in range(WIDTH):
            low[i], high[i] = offset[i] - tail[i], (offset[i] + slope[i] - tail[i]) * idle[i]


cdef inline void store_residuals(
    Singles tails, Singles precisions, Singles weights, Singles residuals,
    const double* tail, const double* above, const double* totals,
) noexcept nogil:
    """The variance has a floor, without which one surprising record would outweigh all others."""
    cdef double precision
    cdef int i
    for i in range(WIDTH):
        precision = 1 / (tail[i] * (1 - tail[i]) + 0.002)
        tails[i], precisions[i] = tail[i], precision
        weights[i], residuals[i] = totals[i] * precision, (above[i] - totals[i] * tail[i]) * precision


cdef inline void tabulate(Survey* survey, Py_ssize_t column) noexcept nogil:
    cdef Passes* p = survey.passes
    cdef Py_ssize_t start = survey.start + column
    cdef const double* tail
    cdef int cut, spot, node, row
    pass_up(p, start)
    fill(p.scratch, 0)
    for cut in reversed(range(p.n_cuts)):
        tail, row = at(p, p.values, p.nat.root, cut), cut_row(survey, cut, 0)
        scale(p.scratch, level_counts(p, cut + 1, start), 1, True)
        store_residuals(
            panel_row(p, row + TAIL) + column, panel_row(p, row + PRECISION) + column,
            panel_row(p, row + WEIGHT) + column, panel_row(p, row + RESIDUAL) + column,
            tail, p.scratch, p.groups.totals + start,
        )
        pass_down(p, cut, True)
        for spot in range(survey.n_spots):
            node, row = survey.spots[spot].sibling, 2 * (spot * p.n_cuts + cut)
            store_changes(
                panel_row(p, row) + column, panel_row(p, row + 1) + column, at(p, p.offsets, node, cut),
                at(p, p.slopes, node, cut), tail, p.idle + node * WIDTH, survey.spots[spot].kind,
            )


cdef inline void add_squares(
    double* out, const float* low, const float* high, const float* weights, Py_ssize_t n
) noexcept nogil:
    cdef float low_low = 0, low_high = 0, high_high = 0
    cdef Py_ssize_t i
    for i in range(n & ~(WIDTH - 1)):
        low_low += weights[i] * low[i] * low[i]
        low_high += weights[i] * low[i] * high[i]
        high_high += weights[i] * high[i] * high[i]
    out[0] += low_low
    out[1] += low_high
    out[2] += high_high


cdef void tabulate_panel_body "tabulate_panel_body"(void* raw) noexcept nogil:
    cdef Survey* survey = <Survey*> raw
    cdef Passes* p = survey.passes
    cdef Py_ssize_t block, pair
    for block in range(survey.n // WIDTH):
        tabulate(survey, block * WIDTH)
    for pair in range(survey.n_spots * p.n_cuts):
        add_squares(
            survey.squares + 3 * pair, panel_row(p, 2 * pair), panel_row(p, 2 * pair + 1),
            panel_row(p, cut_row(survey, pair % p.n_cuts, WEIGHT)), survey.n,
        )


cdef void fill_panel(Survey* survey, Py_ssize_t start) noexcept nogil:
    """Tabulate the next configurations, and add their squares."""
    survey.start, survey.n = start, min(PANEL, survey.passes.groups.n - start)
    tabulate_panel(survey)


cdef void score_leaf_body "score_leaf_body"(void* raw) noexcept nogil:
    """Add the panel's scores and weights for each state of one of the family's causes."""
    cdef Survey* survey = <Survey*> raw
    cdef Passes* p = survey.passes
    cdef const int16_t* states = p.groups.states + survey.leaf * p.groups.n + survey.start
    cdef const double* totals = p.groups.totals + survey.start
    cdef const float* residuals
    cdef const float* changes
    cdef float chosen[PANEL]
    cdef float low, high
    cdef double weight
    cdef Py_ssize_t n = survey.n & ~(WIDTH - 1), width = p.panel_width, i, pair
    cdef int state, cut, spot
    for state in range(n_states(&p.nat.layout, survey.leaf)):
        weight = 0
        for i in range(n):
            weight += totals[i] * <int> (states[i] == <int16_t> state)
        survey.shares[state] += weight / p.groups.total
        for cut in range(p.n_cuts):
            residuals = panel_row(p, cut_row(survey, cut, RESIDUAL))
            for i in range(n):
                chosen[i] = residuals[i] * <int> (states[i] == <int16_t> state)
            for spot in range(survey.n_spots):
                pair = spot * p.n_cuts + cut
                changes, low, high = panel_row(p, 2 * pair), 0, 0
                for i in range(n):
                    low += chosen[i] * changes[i]
                    high += chosen[i] * changes[width + i]
                survey.scores[2 * pair * survey.n_slots + state] += low
                survey.scores[(2 * pair + 1) * survey.n_slots + state] += high


cdef void straighten(double* values, const double* weights, int n) noexcept nogil:
    """Move values onto their weighted least-squares line, with its ends kept between 0 and 1."""
    cdef double total = 1e-12, middle = 0, mean = 0, spread = 1e-12, slope = 0
    cdef int i
    for i in range(n):
        total, middle, mean = total + weights[i], middle + weights[i] * i, mean + weights[i] * values[i]
    middle, mean = middle / total, mean / total
    for i in range(n):
        spread, slope = spread + weights[i] * (i - middle) ** 2, slope + weights[i] * (i - middle) * values[i]
    cdef double first = min(max(mean - slope / spread * middle, 0), 1)
    cdef double last = min(max(mean + slope / spread * (n - 1 - middle), 0), 1)
    for i in range(n):
        values[i] = first + (last - first) * i / (n - 1)


cdef double solve(Survey* survey, int pair, int size, int inactive, bint graded) noexcept nogil:
    """The gain at one spot and cut. Leaves each state's best tail, which has a closed form until it is clipped."""
    cdef const double* squares = survey.squares + 3 * pair
    cdef const double* lows = survey.scores + 2 * pair * survey.n_slots
    cdef const double* highs = lows + survey.n_slots
    cdef const double* shares = survey.shares
    cdef double idle = max(shares[inactive], 1e-12), low = 0, step = 0, mean = 0, square = 0, gain = 0, pull, tail
    cdef int state
    # All is in terms of `low` and of the step from it to `high`.
    for state in range(size):
        low, step = low + lows[state], step + highs[state] - lows[state]
    cdef double low_step = squares[1] - squares[0], step_step = abs(squares[0] - 2 * squares[1] + squares[2]) + 1e-9
    cdef double shift = step - (highs[inactive] - lows[inactive]) / idle - low_step, inverse = 1 / step_step
    for state in range(size):
        pull = highs[state] - lows[state] - shares[state] * step
        survey.tails[state] = (shift + pull / max(shares[state], 1e-12)) * inverse
    if graded:
        straighten(survey.tails + (inactive == 0), shares + (inactive == 0), size - 1)
    for state in range(size):
        if state != inactive:
            pull = highs[state] - lows[state] - shares[state] * step
            tail = survey.tails[state] = min(max(survey.tails[state], 0), 1)
            gain += lows[state] - shares[state] * low + tail * pull
            mean += shares[state] * tail
            square += shares[state] * tail * tail
    return gain - 0.5 * (idle * ((1 - idle) * squares[0] + 2 * mean * low_step) + (square - mean * mean) * step_step)


cdef int list_places(Survey* survey, const Aim* aim, int size, int guessed, Place* places) noexcept nogil:
    """The places for a cause whose states are the slots, in no order: a spot, an inactive state, and graded or not.

    Unless the aim is to learn it, a cause that is not graded has the `guessed` inactive state.
    """
    cdef int cuts = survey.passes.n_cuts, n = 0, inactive, graded, spot, cut
    cdef double credit
    for inactive in range(size):
        for graded in range(2):
            if graded and not (aim.grading > 0 and can_grade(size, inactive)):
                continue
            if not (graded or aim.learn_states or inactive == guessed):
                continue
            credit = graded * aim.grading * (size - 3) * cuts - inactive_cost(aim, size, inactive, graded)
            for spot in range(survey.n_spots):
                places[n] = survey.spots[spot]
                places[n].inactive, places[n].graded, places[n].guess = inactive, graded, credit
                for cut in range(cuts):
                    places[n].guess += solve(survey, spot * cuts + cut, size, inactive, graded)
                n += 1
    return n


cdef int rank_places(Survey* survey, const Aim* aim, const Nat* nat, int leaf, Place* places) noexcept nogil:
    """`list_places` for one of the family's causes."""
    cdef Py_ssize_t panel
    begin(survey, aim, nat)
    survey.leaf = leaf
    for panel in range((survey.passes.groups.n + PANEL - 1) // PANEL):
        fill_panel(survey, panel * PANEL)
        score_leaf(survey)
    return list_places(survey, aim, n_states(&nat.layout, leaf), nat.inactive[leaf], places)


cdef void put(Survey* survey, Nat* nat, int leaf, const Place* place) noexcept nogil:
    """Graft the cause that was last ranked into a copy of that NAT, with its guessed single-causals."""
    cdef int size = n_states(&nat.layout, leaf), cuts = survey.passes.n_cuts, state, cut
    cdef double* row
    cdef double total
    for state in range(size):
        row_of(nat, leaf, state)[0] = 1
    for cut in range(cuts):
        solve(survey, place.spot * cuts + cut, size, place.inactive, place.graded)
        survey.tails[place.inactive] = 0.5
        for state in range(size):
            row = row_of(nat, leaf, state)
            row[cut], row[cut + 1] = row[cut] - survey.tails[state], survey.tails[state]
    for state in range(size):
        row, total = row_of(nat, leaf, state), 0
        for cut in range(cuts + 1):
            row[cut] = max(row[cut], 0.02)
            total += row[cut]
        for cut in range(cuts + 1):
            row[cut] /= total
    nat.inactive[leaf], nat.graded[leaf] = place.inactive, place.graded
    graft(nat, leaf, place.sibling, place.kind)
