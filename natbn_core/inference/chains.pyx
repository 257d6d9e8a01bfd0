"""Gibbs sampling, with many chains side by side in vector lanes.

NATs stay compact. Each keeps its nodes' distributions, so a cause's conditional takes one pass down to its leaf, and
a change one pass back up.
"""

from libc.math cimport exp, log
from libc.string cimport memset

from natbn_core.common.arena cimport take_doubles, take_ints
from natbn_core.common.loops cimport Bits, Doubles, inline_exp, inline_log
from natbn_core.common.splitmix cimport random_bits, random_fractions
from natbn_core.inference.gates cimport Shape, gate_output, gate_slopes
from natbn_core.inference.packed cimport Net
from natbn_core.inference.pieces cimport Node
from natbn_core.inference.sites cimport LOG_FLOOR, Site, Term, Touch


cdef double FLOOR = exp(LOG_FLOOR)


cdef struct Jump:
    Chains* chains
    const int* move


cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(refresh_terms) NATBN_DISPATCH(sweep_sites) NATBN_DISPATCH(try_jump)"
    void refresh_terms(Chains* chains)
    void sweep_sites(Chains* chains)
    void try_jump(Jump* job)


cdef inline int* states_of(const Chains* chains, int variable) noexcept nogil:
    return chains.states + <size_t>variable * WIDTH


cdef inline double* values_of(const Chains* chains, const Term* term, size_t node) noexcept nogil:
    return chains.values + term.place + node * (term.nat.levels + 1) * WIDTH


cdef inline void read_leaf(const Chains* chains, const Term* term, int leaf) noexcept nogil:
    cdef Node node = term.nat.nodes[leaf]
    cdef int levels = term.nat.levels, level, lane
    cdef const double* rows = term.nat.rows + <size_t>node.first_row * levels
    cdef const int* states = states_of(chains, max(node.variable, 0))
    cdef int size = chains.layout.net.sizes[node.variable] if node.variable >= 0 else 1
    cdef Doubles out = values_of(chains, term, leaf)
    cdef double first, last
    for level in range(levels):
        first, last = rows[level], rows[(size - 1) * levels + level]
        for lane in range(WIDTH if size <= 2 else 0):  # A choice is much quicker than a gather.
            out[level * WIDTH + lane] = last if states[lane] else first
        for lane in range(WIDTH if size > 2 else 0):
            out[level * WIDTH + lane] = rows[states[lane] * levels + level]
    for lane in range(WIDTH):
        out[levels * WIDTH + lane] = 1.0 if states[lane] == node.inactive else 0.0


cdef inline void read_gate(const Chains* chains, const Term* term, int gate) noexcept nogil:
    cdef const Node* node = &term.nat.nodes[gate]
    cdef const double* a = values_of(chains, term, node.left)
    cdef const double* b = values_of(chains, term, node.right)
    if term.nat.levels == 2:  # As a constant, so that the sums stay in registers.
        gate_output(Shape(2, WIDTH, WIDTH, False), node.direct, a, b, values_of(chains, term, gate))
    else:
        gate_output(Shape(term.nat.levels, WIDTH, WIDTH, False), node.direct, a, b, values_of(chains, term, gate))


cdef void refresh_terms_body "refresh_terms_body"(void* pointer) noexcept nogil:
    cdef Chains* chains = <Chains*>pointer
    cdef const Net* net = chains.layout.net
    cdef const Term* term
    cdef const int* states
    cdef int* cells
    cdef int node, member, lane, size
    for term in chains.layout.terms[:chains.layout.n_terms]:
        for node in range(term.nat.n_nodes):
            if term.nat.nodes[node].left < 0:
                read_leaf(chains, term, node)
            else:
                read_gate(chains, term, node)
        if term.nat.n_nodes:
            chains.cells[term.trail] = 0
        else:
            cells = <int*>memset(chains.cells + term.place, 0, WIDTH * sizeof(int))
            for member in net.families[term.child].members[:net.families[term.child].n_parents + 1]:
                states, size = states_of(chains, member), net.sizes[member]
                for lane in range(WIDTH):
                    cells[lane] = cells[lane] * size + states[lane]


cdef void refresh(Chains* chains) noexcept nogil:
    """Work out all that follows from the states."""
    refresh_terms(chains)


cdef inline void start_trail(const Chains* chains, const Term* term) noexcept nogil:
    cdef int levels = term.nat.levels, state, lane
    cdef const int* states = states_of(chains, term.child)
    cdef Doubles slopes = values_of(chains, term, term.nat.n_nodes)
    for state in range(levels):
        for lane in range(WIDTH):
            slopes[term.nat.level_of[state] * WIDTH + lane] = 1.0 if states[lane] == state else 0.0
    for lane in range(WIDTH):
        slopes[levels * WIDTH + lane] = slopes[lane]


cdef inline const double* leaf_slopes(const Chains* chains, const Term* term, int leaf) noexcept nogil:
    """The probability of the effect's state, for each level that a leaf could give.

    The trail from the root to the last leaf keeps its slopes, so the next leaf takes two steps on average.
    """
    cdef int* trail = chains.cells + term.trail + 1
    cdef int* length = chains.cells + term.trail
    cdef int levels = term.nat.levels, node = leaf, depth = term.depths[leaf]
    cdef const Node* gate
    cdef const double* beside
    cdef double* above
    while depth >= 0 and (depth >= length[0] or trail[depth] != node):
        trail[depth], node, depth = node, term.above[node], depth - 1
    if depth < 0:
        start_trail(chains, term)
    for depth in range(max(depth, 0), term.depths[leaf]):
        gate, above = &term.nat.nodes[trail[depth]], values_of(chains, term, term.nat.n_nodes + depth)
        beside = values_of(chains, term, gate.left + gate.right - trail[depth + 1])
        if levels == 2:
            gate_slopes(Shape(2, WIDTH, WIDTH, False), gate.direct, above, beside, above + 3 * WIDTH)
        else:
            gate_slopes(Shape(levels, WIDTH, WIDTH, False), gate.direct, above, beside, above + (levels + 1) * WIDTH)
    length[0] = term.depths[leaf] + 1
    return values_of(chains, term, term.nat.n_nodes + term.depths[leaf])


cdef inline void multiply(const Chains* chains, const Term* term, int state, const double* chances) noexcept nogil:
    """A product keeps its exponent apart, which costs far less than a logarithm for each factor."""
    cdef size_t lane, row = <size_t>(2 * state + term.tempered) * WIDTH
    cdef Doubles mantissas = chains.mantissas + row
    cdef uint64_t* exponents = chains.exponents + row
    cdef Bits bits
    cdef double floor = FLOOR
    for lane in range(WIDTH):
        bits.real = mantissas[lane] * max(chances[lane], floor)
        exponents[lane] += 1023 - (bits.whole >> 52)
        bits.whole = bits.whole & 0x000fffffffffffffULL | 0x3ff0000000000000ULL
        mantissas[lane] = bits.real


cdef inline void weigh_nat(const Chains* chains, const Site* site, Touch touch) noexcept nogil:
    cdef const Term* term = touch.term
    cdef double[WIDTH] chances
    cdef int levels = term.nat.levels, state, level, lane
    cdef const double* own
    cdef const double* row
    if touch.at < 0:
        own = values_of(chains, term, term.nat.n_nodes - 1)
        for state in range(levels):
            level = term.nat.level_of[state]
            for lane in range(WIDTH):
                chances[lane] = own[level * WIDTH + lane] + (level == 0) * own[levels * WIDTH + lane]
            multiply(chains, term, state, chances)
        return
    own = leaf_slopes(chains, term, touch.at)
    for state in range(site.size):
        if state == term.nat.nodes[touch.at].inactive:
            multiply(chains, term, state, own + levels * WIDTH)
            continue
        row = term.nat.rows + <size_t>(term.nat.nodes[touch.at].first_row + state) * levels
        for lane in range(WIDTH):
            chances[lane] = row[0] * own[lane]
        for level in range(1, levels):
            for lane in range(WIDTH):
                chances[lane] += row[level] * own[level * WIDTH + lane]
        multiply(chains, term, state, chances)


cdef inline void weigh_table(const Chains* chains, const Site* site, Touch touch) noexcept nogil:
    cdef int[WIDTH] firsts
    cdef const int* states = states_of(chains, site.variable)
    cdef const double* logs
    cdef Doubles out = chains.logs
    cdef double heat = chains.heat if touch.term.tempered else 1
    cdef int state, lane
    for lane in range(WIDTH):
        firsts[lane] = chains.cells[touch.term.place + lane] - states[lane] * touch.at
    for state in range(site.size):
        logs = touch.term.logs + state * touch.at
        for lane in range(WIDTH):
            out[state * WIDTH + lane] += heat * max(logs[firsts[lane]], <double>LOG_FLOOR)


cdef inline void weigh_site(const Chains* chains, const Site* site) noexcept nogil:
    """Fill `logs` with the site's conditional, up to a constant in each lane."""
    cdef Doubles logs = chains.logs
    cdef Touch touch
    cdef int state, lane, tempered, used = 0
    cdef size_t row
    cdef double start
    for state in range(site.size):
        start = 0 if site.likelihood == NULL else chains.heat * site.likelihood[state]
        for lane in range(WIDTH):
            logs[state * WIDTH + lane] = start
    for lane in range(2 * site.size * WIDTH):
        chains.mantissas[lane], chains.exponents[lane] = 1, 0
    for touch in site.touches[:site.n_touches]:
        if touch.term.nat.n_nodes:
            weigh_nat(chains, site, touch)
            used |= 1 << touch.term.tempered
        else:
            weigh_table(chains, site, touch)
    for tempered in range(2):
        start = chains.heat if tempered else 1
        for state in range(site.size if used >> tempered & 1 else 0):
            row = <size_t>(2 * state + tempered) * WIDTH
            for lane in range(WIDTH):
                logs[state * WIDTH + lane] += start * (
                    inline_log(chains.mantissas[row + lane]) - <int>chains.exponents[row + lane] * 0.6931471805599453
                )


cdef inline void move_site(const Chains* chains, const Site* site, const int* chosen) noexcept nogil:
    cdef int* states = states_of(chains, site.variable)
    cdef int[WIDTH] steps
    cdef int* trail
    cdef int lane, node, moved = 0
    cdef Touch touch
    for lane in range(WIDTH):
        steps[lane], states[lane] = chosen[lane] - states[lane], chosen[lane]
        moved |= steps[lane]
    for touch in site.touches[:site.n_touches if moved else 0]:
        if touch.term.nat.n_nodes == 0:
            for lane in range(WIDTH):
                chains.cells[touch.term.place + lane] += steps[lane] * touch.at
            continue
        trail = chains.cells + touch.term.trail
        if touch.at < 0 or trail[trail[0]] != touch.at:  # Only the slopes above this very leaf still hold.
            trail[0] = 0
        if touch.at >= 0:
            read_leaf(chains, touch.term, touch.at)
            node = touch.term.above[touch.at]
            while node >= 0:
                read_gate(chains, touch.term, node)
                node = touch.term.above[node]


cdef inline void draw_site(const Chains* chains, int number) noexcept nogil:
    cdef const Site* site = &chains.layout.sites[number]
    cdef Doubles chances = chains.logs
    cdef double[WIDTH] highest, totals, left
    cdef int[WIDTH] chosen
    cdef int state, lane
    cdef double share, chill = chains.chill
    weigh_site(chains, site)
    random_fractions(random_bits(chains.key, number), left, WIDTH)
    for lane in range(WIDTH):
        highest[lane], totals[lane], chosen[lane] = chances[lane], 0, 0
    for state in range(1, site.size):
        for lane in range(WIDTH):
            highest[lane] = max(highest[lane], chances[state * WIDTH + lane])
    for state in range(site.size):
        for lane in range(WIDTH):
            chances[state * WIDTH + lane] = inline_exp(chill * (chances[state * WIDTH + lane] - highest[lane]))
            totals[lane] += chances[state * WIDTH + lane]
    for lane in range(WIDTH):
        left[lane] *= totals[lane]
        totals[lane] = chains.weights[lane] / totals[lane]
    for state in range(site.size - 1):
        for lane in range(WIDTH):
            left[lane] -= chances[state * WIDTH + lane]
            chosen[lane] += left[lane] >= 0
    for state in range(site.size if chains.marginals != NULL else 0):
        share = 0
        for lane in range(WIDTH):
            share += totals[lane] * chances[state * WIDTH + lane]
        chains.marginals[chains.layout.net.first_state[site.variable] + state] += share
    for lane in range(WIDTH if chains.free != NULL else 0):
        chosen[lane] = chosen[lane] if chains.free[number * WIDTH + lane] else states_of(chains, site.variable)[lane]
    move_site(chains, site, chosen)


cdef inline bint any_free(const Chains* chains, int number) noexcept nogil:
    cdef unsigned char found = 0
    cdef int lane
    for lane in range(WIDTH):
        found |= chains.free[number * WIDTH + lane]
    return found


cdef void sweep_sites_body "sweep_sites_body"(void* pointer) noexcept nogil:
    cdef const Chains* chains = <Chains*>pointer
    cdef int number
    for number in range(chains.layout.n_sites):
        if chains.free == NULL or any_free(chains, number):
            draw_site(chains, number)


cdef void sweep(Chains* chains, uint64_t key) noexcept nogil:
    """Draw each site once, given all the others."""
    chains.key = key
    sweep_sites(chains)


cdef void try_jump_body "try_jump_body"(void* pointer) noexcept nogil:
    cdef const Chains* chains = (<Jump*>pointer).chains
    cdef const int* move = (<Jump*>pointer).move + 1
    cdef int count = (<Jump*>pointer).move[0], at, lane, turn, first, second, found = 0
    cdef double gain
    cdef int[WIDTH] ends, chosen  # Bit 0 or 1 says that a lane is at the move's first or second end.
    cdef double[WIDTH] gains, fractions
    cdef const Site* site
    cdef const int* states
    for lane in range(WIDTH):
        ends[lane], gains[lane] = 3, 0
    for at in range(count):
        states = states_of(chains, move[3 * at])
        for lane in range(WIDTH):
            ends[lane] &= (states[lane] == move[3 * at + 1]) | (states[lane] == move[3 * at + 2]) << 1
    for lane in range(WIDTH):
        found |= ends[lane]
    random_fractions(chains.key, fractions, WIDTH)
    for turn in range(2 if found else 0):  # There, and back for the lanes that refuse.
        for at in range(count):
            site, states = &chains.layout.sites[chains.layout.site_of[move[3 * at]]], states_of(chains, move[3 * at])
            if turn == 0:
                weigh_site(chains, site)
            first, second = move[3 * at + 1], move[3 * at + 2]
            for lane in range(WIDTH):
                chosen[lane] = first + second - states[lane] if ends[lane] else states[lane]
                gain = chains.logs[second * WIDTH + lane] - chains.logs[first * WIDTH + lane]
                gains[lane] += gain if ends[lane] == 1 else -gain
            move_site(chains, site, chosen)
        for lane in range(WIDTH):  # Barker's rule, since two even ends would swap for ever under Metropolis's.
            ends[lane] = ends[lane] if gains[lane] < inline_log(fractions[lane] / (1 - fractions[lane]) + 1e-300) else 0


cdef void jump(Chains* chains, const int* move, uint64_t key) noexcept nogil:
    """Let each chain at one end of a move go to the other. A move is a count, then triples: a variable and its ends."""
    cdef Jump job = Jump(chains, move)
    chains.key = key
    try_jump(&job)


cdef void measure(Chains* chains) noexcept nogil:
    """Write the energies, and which chains are possible."""
    cdef const Term* term
    cdef const Site* site
    cdef const double* root
    cdef int lane, level
    cdef double chance
    for lane in range(WIDTH):
        chains.energies[lane], chains.possible[lane] = chains.layout.constant, True
    for site in chains.layout.sites[:chains.layout.n_sites]:
        for lane in range(WIDTH if site.likelihood != NULL else 0):
            add_energy(chains, lane, site.likelihood[states_of(chains, site.variable)[lane]], True)
    for term in chains.layout.terms[:chains.layout.n_terms]:
        for lane in range(WIDTH if term.nat.n_nodes == 0 else 0):
            add_energy(chains, lane, term.logs[chains.cells[term.place + lane]], term.tempered)
        for lane in range(WIDTH if term.nat.n_nodes and term.tempered else 0):
            root = values_of(chains, term, term.nat.n_nodes - 1) + lane
            level = term.nat.level_of[states_of(chains, term.child)[lane]]
            chance = root[level * WIDTH] + (level == 0) * root[term.nat.levels * WIDTH]
            add_energy(chains, lane, log(chance), True)


cdef inline void add_energy(Chains* chains, int lane, double term, bint tempered) noexcept nogil:
    chains.energies[lane] += max(term, <double>LOG_FLOOR) if tempered else 0
    chains.possible[lane] &= term > LOG_FLOOR


cdef int make_chains(Chains* chains, const Layout* layout, Arena* arena) except -1 nogil:
    memset(chains, 0, sizeof(Chains))
    chains.layout, chains.heat, chains.chill = layout, 1, 1
    chains.states, chains.cells = take_ints(arena, <size_t>layout.net.n * WIDTH, 0), take_ints(arena, layout.n_cells, 0)
    chains.values = take_lines(arena, layout.n_values)
    chains.logs = take_lines(arena, layout.most_states * WIDTH)
    chains.mantissas = take_lines(arena, 2 * layout.most_states * WIDTH)
    chains.exponents = <uint64_t*>take_lines(arena, 2 * layout.most_states * WIDTH)
    return 0


cdef inline double* take_lines(Arena* arena, size_t count) except NULL nogil:
    return <double*>((<size_t>take_doubles(arena, count + 8) + 63) & ~(<size_t>63))
