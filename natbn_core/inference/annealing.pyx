"""Chains that start from the prior and take the evidence in by degrees.

After Del Moral, Doucet and Jasra, "Sequential Monte Carlo Samplers". The weights estimate the evidence, and keep the
chains' shares of separate modes right even if no chain crosses between them.
"""

from libc.math cimport INFINITY, exp, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from natbn_core.common.arena cimport Arena, release, take
from natbn_core.common.codes cimport code_t
from natbn_core.common.splitmix cimport random_bits, random_fraction
from natbn_core.inference.chains cimport Chains, jump, make_chains, measure, refresh, sweep
from natbn_core.inference.packed cimport Columns, Net, code_at, columns_of, set_code
from natbn_core.inference.particles cimport resample, rescale
from natbn_core.inference.sites cimport WIDTH, Layout, Site, Sites

ISLAND = WIDTH


cdef struct Course:
    double* heats
    int n_heats, n_moves
    const int* moves
    double spread
    uint64_t key, turn


cdef inline uint64_t next_key(Course* course) noexcept nogil:
    course.turn += 1
    return random_bits(course.key, course.turn)


cdef void load(Chains* chains, Columns columns, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Lanes past `stop` repeat the last row."""
    cdef int variable, lane
    for variable in range(chains.layout.net.n):
        for lane in range(WIDTH):
            chains.states[variable * WIDTH + lane] = max(0, code_at(columns, min(start + lane, stop - 1), variable))
    refresh(chains)


cdef void store(const Chains* chains, Columns columns, Py_ssize_t start, int count) noexcept nogil:
    cdef const Site* site
    cdef int lane
    for site in chains.layout.sites[:chains.layout.n_sites]:
        for lane in range(count):
            set_code(columns, start + lane, site.variable, chains.states[site.variable * WIDTH + lane])


cdef void step(Chains* chains, Course* course) noexcept nogil:
    cdef int at = 0
    sweep(chains, next_key(course))
    while at < course.n_moves:
        jump(chains, course.moves + at, next_key(course))
        at += 1 + 3 * course.moves[at]


cdef void renew(Chains* chains, Course* course) noexcept nogil:
    cdef int[WIDTH] ancestors, old
    cdef const Site* site
    cdef int lane
    resample(chains.weights, WIDTH, random_fraction(next_key(course), 0), ancestors)
    for site in chains.layout.sites[:chains.layout.n_sites]:
        memcpy(old, chains.states + site.variable * WIDTH, sizeof(old))
        for lane in range(WIDTH):
            chains.states[site.variable * WIDTH + lane] = old[ancestors[lane]]
    refresh(chains)


cdef double next_heat(const Chains* chains, double spread) noexcept nogil:
    """The heat that gives the weights' logarithms this standard deviation, but at most a little past twice the last."""
    cdef double mean = 0, variance = 0
    cdef int lane
    for lane in range(WIDTH):
        mean += chains.energies[lane] / WIDTH
    for lane in range(WIDTH):
        variance += (chains.energies[lane] - mean) ** 2 / WIDTH
    return min(1.0, chains.heat + min(spread / sqrt(variance + 1e-300), spread * (chains.heat + 0.25)))


cdef double warm(Chains* chains, Course* course) noexcept nogil:
    """Raise the heat from 0 to 1. Returns the logarithm of the mean weight, which the weights are divided by."""
    cdef double log_scale = 0, effective, highest, rise
    cdef int at, lane
    chains.heat = 0
    for lane in range(WIDTH):
        chains.weights[lane] = 1
    for at in range(course.n_heats):
        measure(chains)
        if course.spread and at < course.n_heats - 1:
            course.heats[at] = next_heat(chains, course.spread)
        rise, highest, chains.heat = course.heats[at] - chains.heat, -INFINITY, course.heats[at]
        for lane in range(WIDTH):
            highest = max(highest, chains.energies[lane]) if chains.weights[lane] > 0 else highest
        for lane in range(WIDTH):
            chains.weights[lane] *= exp(min(0.0, rise * (chains.energies[lane] - highest)))
        log_scale += rise * highest + rescale(chains.weights, WIDTH, &effective)
        if effective < WIDTH // 2:
            renew(chains, course)
        step(chains, course)
        if chains.heat == 1:
            course.n_heats = at + 1
            break
    measure(chains)
    for lane in range(WIDTH):
        chains.weights[lane] *= chains.possible[lane]
    log_scale += rescale(chains.weights, WIDTH, &effective)
    if 0 < effective < WIDTH - 1e-6:
        renew(chains, course)
    return log_scale


cdef int check_moves(const Layout* layout, const int[::1] moves) except -1:
    cdef int at = 0, count, variable, first, second
    while at < len(moves):
        count, at = moves[at], at + 1
        if not 0 < count <= (len(moves) - at) // 3:
            raise ValueError("a move is cut short")
        for _ in range(count):
            variable, first, second, at = moves[at], moves[at + 1], moves[at + 2], at + 3
            if not (0 <= variable < layout.net.n and layout.site_of[variable] >= 0):
                raise ValueError("a move's variable is no site")
            if first == second or not 0 <= min(first, second) <= max(first, second) < layout.net.sizes[variable]:
                raise ValueError("a move's ends are alike or out of range")
    return 0


def anneal(Sites sites not None, const code_t[::1, :] starts not None, double[::1] heats not None,
           const int[::1] moves not None, uint64_t key, code_t[::1, :] codes not None, double[::1] logs not None,
           double[::1] marginals not None, double spread=0):
    """Run one island of chains from the `ISLAND` rows of `starts`: draws from the prior, with the evidence set.

    After the `heats`, which end in 1, each sweep writes `ISLAND` rows of `codes` and their weights' `logs`. The mean of
    the sweeps' conditionals goes to `marginals`. Given a `spread`, choose the heats, and return how many it took.
    """
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef Chains chains
    cdef Columns given = columns_of[code_t](sites.layout.net, starts, 0, WIDTH, True)
    cdef Columns out = columns_of[code_t](sites.layout.net, codes, 0, 0, False)
    cdef Py_ssize_t at, sweeps = len(codes) // WIDTH
    cdef double log_scale
    cdef const Net* net = sites.layout.net
    if len(logs) != len(codes) or len(logs) % WIDTH or len(marginals) != net.first_state[net.n]:
        raise ValueError("the weights or marginals have the wrong length")
    if not len(heats) or heats[len(heats) - 1] != 1:
        raise ValueError("the last heat must be 1")
    check_moves(&sites.layout, moves)
    cdef Course course = Course(&heats[0], len(heats), len(moves), &moves[0], spread, key, 0)
    try:
        make_chains(&chains, &sites.layout, &arena)
        with nogil:
            load(&chains, given, 0, WIDTH)
            log_scale = warm(&chains, &course) if sites.layout.constant > -INFINITY else -INFINITY
            marginals[:] = 0
            chains.marginals = &marginals[0]
            for at in range(sweeps):
                step(&chains, &course)
                store(&chains, out, at * WIDTH, WIDTH)
            logs[:] = log_scale
            for at in range(marginals.shape[0]):
                marginals[at] /= max(1, sweeps * WIDTH)
    finally:
        release(&arena)
    return course.n_heats


def redraw(Sites sites not None, code_t[::1, :] codes not None, const code_t[::1, :] given not None, Py_ssize_t start,
           Py_ssize_t stop, const double[:, ::1] powers not None, uint64_t key):
    """Make each row of complete `codes` a chain, in which the cells that `given` lacks move.

    Each row of `powers` is a sweep: the power of the evidence's likelihood, and that of the whole probability.
    """
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef const Layout* layout = &sites.layout
    cdef Columns out = columns_of[code_t](layout.net, codes, start, stop, True)
    cdef Columns gaps = columns_of[code_t](layout.net, given, start, stop, False)
    cdef Chains chains
    cdef unsigned char* free
    cdef int number, lane, count, turn
    if powers.shape[1] != 2:
        raise ValueError("a sweep takes two powers")
    try:
        make_chains(&chains, layout, &arena)
        chains.free = free = <unsigned char*>take(&arena, layout.n_sites, WIDTH)
        with nogil:
            while start < stop:
                count = min(<Py_ssize_t>WIDTH, stop - start)
                for number in range(layout.n_sites):
                    for lane in range(WIDTH):
                        free[number * WIDTH + lane] = (
                            lane < count and code_at(gaps, start + lane, layout.sites[number].variable) < 0
                        )
                load(&chains, out, start, stop)
                for turn in range(powers.shape[0]):
                    chains.heat, chains.chill = powers[turn, 0], powers[turn, 1]
                    sweep(&chains, random_bits(random_bits(key, start), turn))
                store(&chains, out, start, count)
                start += count
    finally:
        release(&arena)
