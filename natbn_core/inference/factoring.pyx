"""The search for a cheap way to sum variables out: where to cut NATs, and in which order to eliminate."""

from libc.math cimport INFINITY

from natbn_core.common.arena cimport release, take, take_ints
from natbn_core.inference.packed cimport Family
from natbn_core.inference.pieces cimport cut
from natbn_core.inference.triangulation cimport Trial, find_order


cdef enum:
    GRAINS = 3
    MOST_TRIALS = 400
    HOPELESS = 1000  # So many times past the limit, further trials are not worth making.
    CELLS_A_LOOKUP = 3  # A trial's look-up takes as long as propagation does for so many cells.


cdef inline int make_axes(Axes* axes, int room, Arena* arena) except -1 nogil:
    axes.n, axes.vertices = 0, <int*>take(arena, 2 * room, sizeof(int))
    axes.strides = axes.vertices + room
    return 0


cdef inline void add_axis(Axes* axes, int vertex, int stride) noexcept nogil:
    axes.vertices[axes.n], axes.strides[axes.n] = vertex, stride
    axes.n += 1


cdef int add_table(const Problem* problem, Factoring* factoring, int child, const int* members, int count,
                   Arena* arena) except -1 nogil:
    cdef Factor* factor = &factoring.factors[factoring.scopes.n_tables]
    cdef Axes* axes = &factoring.scopes.tables[factoring.scopes.n_tables]
    cdef int at, stride = 1
    factoring.scopes.n_tables += 1
    make_axes(axes, count, arena)
    make_axes(&factor.observed, count, arena)
    for at in reversed(range(count)):
        if problem.spans[members[at]] > 1:
            add_axis(axes, problem.vertex_of[members[at]], stride)
        else:
            add_axis(&factor.observed, members[at], stride)
        stride *= problem.net.sizes[members[at]]
    factor.child, factor.piece.n_nodes, factor.cells, factor.ready = child, 0, stride if child < 0 else 0, NULL
    return 0


cdef inline int vertex_of(const Problem* problem, int variable) noexcept nogil:
    return problem.vertex_of[variable] if variable < problem.net.n else variable - problem.net.n


cdef int add_piece(const Problem* problem, Factoring* factoring, int child, Piece piece, Arena* arena) except -1 nogil:
    cdef Factor* factor = &factoring.factors[factoring.scopes.n_tables]
    cdef Axes* axes = &factoring.scopes.tables[factoring.scopes.n_tables]
    cdef int at, stride = piece.span
    factoring.scopes.n_tables += 1
    make_axes(axes, min(piece.n_nodes + 1, 32), arena)
    if piece.span > 1:
        add_axis(axes, vertex_of(problem, piece.output), 1)
    for at in reversed(range(piece.n_nodes)):
        if piece.nodes[at].span > 1:
            add_axis(axes, vertex_of(problem, piece.nodes[at].variable), stride)
            stride *= piece.nodes[at].span
    factor.child, factor.piece, factor.cells, factor.ready, factor.observed.n = child, piece, stride, NULL, 0
    return 0


cdef int factorise(const Problem* problem, double grain, Factoring* factoring, Arena* arena,
                   Arena* scratch) except -1 nogil:
    """List the factors, with NATs cut at `grain`. The cells are those of the pieces, and stop it at the limit."""
    cdef const Net* net = problem.net
    cdef Scopes* scopes = &factoring.scopes
    cdef const Family* family
    cdef Piece* pieces = <Piece*>take(scratch, net.most_nodes, sizeof(Piece))
    cdef int child, at, count, room = 1
    for child in problem.children[:problem.n_children]:
        room += 1 + min(net.families[child].nat.n_nodes, 3 * problem.n_hidden)  # Each cut shrinks something.
    scopes[0] = Scopes(problem.n_hidden, 0, take_ints(arena, problem.n_hidden + room, 0), NULL)
    scopes.tables = <Axes*>take(arena, room, sizeof(Axes))
    factoring.factors, factoring.cells = <Factor*>take(arena, room, sizeof(Factor)), 0
    for at in range(problem.n_hidden):
        scopes.sizes[at] = net.sizes[problem.hidden[at]]
    for child in problem.children[:problem.n_children]:
        family = &net.families[child]
        if family.nat.n_nodes == 0:
            add_table(problem, factoring, child, family.members, family.n_parents + 1, arena)
            continue
        count = cut(&family.nat, problem.spans, grain, net.n + scopes.n_vertices, pieces, arena)
        for at in range(count):
            factoring.cells += pieces[at].cells
            if factoring.cells > problem.limit:
                return 0
            add_piece(problem, factoring, child, pieces[at], arena)
            scopes.sizes[scopes.n_vertices] = pieces[at].size
            scopes.n_vertices += at < count - 1
    if problem.n_joint:
        add_table(problem, factoring, -1, problem.joint, problem.n_joint, arena)
    return 0


cdef inline double grain_of(const Problem* problem, int kind) noexcept nogil:
    """Small pieces, the smallest, or tables for all but wide families: which is cheapest depends on the graph."""
    if not problem.gate_variables:
        return INFINITY
    return 32 if kind == 0 else 0 if kind == 1 else 8192


cdef int run_trials(const Problem* problem, Factoring* best, Arena* arena, Arena* scratch) except -1 nogil:
    cdef Factoring[GRAINS] kinds
    cdef Trial trial
    cdef int number, kind, best_kind = 0, n_kinds = 1, child
    cdef double work = 0, bound = problem.limit * (HOPELESS if problem.effort else 1)
    for child in problem.children[:problem.n_children if problem.gate_variables else 0]:
        n_kinds = GRAINS if problem.net.families[child].nat.n_nodes else n_kinds
    for number in range(MOST_TRIALS):
        kind = number % n_kinds if number < 3 * n_kinds else best_kind
        if number < n_kinds:
            factorise(problem, grain_of(problem, kind), &kinds[kind], arena, scratch)
            kinds[kind].order = take_ints(arena, kinds[kind].scopes.n_vertices, 0)
        trial = Trial(0, 0)
        if kinds[kind].cells <= problem.limit:
            find_order(&kinds[kind].scopes, number // n_kinds, bound - kinds[kind].cells, kinds[kind].order, &trial)
        trial.cells += kinds[kind].cells
        if number == 0 or (trial.cells < bound and kinds[kind].cells <= problem.limit):
            best[0], best_kind = kinds[kind], kind
            best.cells, bound = trial.cells, min(bound, trial.cells)
            kinds[kind].order = take_ints(arena, kinds[kind].scopes.n_vertices, 0)
        work += CELLS_A_LOOKUP * trial.work
        if work * (number + 2) >= problem.effort * min(best.cells, problem.limit) * (number + 1):
            break
        if best.cells > problem.limit * HOPELESS and number >= n_kinds:
            break
    return 0


cdef int search(const Problem* problem, Factoring* best, Arena* arena) except -1 nogil:
    """The cheapest factoring found with the problem's effort. Work is counted, not timed, so the result repeats."""
    cdef Arena scratch = Arena(NULL, NULL, 0, 0)
    cdef int at
    for at in range(problem.n_hidden):
        problem.spans[problem.hidden[at]] = problem.net.sizes[problem.hidden[at]]
        problem.vertex_of[problem.hidden[at]] = at
    try:
        run_trials(problem, best, arena, &scratch)
    finally:
        release(&scratch)
        for at in range(problem.n_hidden):
            problem.spans[problem.hidden[at]] = 1
    return 0
