"""The search for a cheap way to sum variables out: where to cut NATs, and in which order to eliminate."""

from libc.math cimport INFINITY

from natbn_core.common.arena cimport release, take, take_ints
from natbn_core.inference.alignment cimport Causes, Ranked, find_causes, rank_causes, rejoin, sort_ranked
from natbn_core.inference.cutting cimport cut
from natbn_core.inference.packed cimport Family
from natbn_core.inference.pieces cimport Node
from natbn_core.inference.triangulation cimport Trial, find_order


cdef enum:
    GRAINS = 3
    FORWARD_GRAIN = 128
    MOST_TRIALS = 400
    HOPELESS = 1000  # So many times past the limit, further trials are not worth making.
    NEAR_MISS = 4  # Further past it than this, they get less effort in proportion.
    WIDE = 8  # Causes. Gates are aligned only if one has so many.
    ALIGN_FROM = 8  # Times the first trial's work. A cheaper tree does not repay the try.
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


cdef inline int seen_level(const Problem* problem, int child) noexcept nogil:
    if problem.states == NULL or problem.states[child] < 0:
        return -1
    return problem.net.families[child].nat.level_of[problem.states[child]]


cdef int factorise(const Problem* problem, double grain, const int* ranks, Factoring* factoring, Arena* arena,
                   Arena* scratch) except -1 nogil:
    """List the factors, with NATs cut at `grain`. The cells are those of the pieces, and stop it at the limit.

    With `ranks`, by variable, each gate takes its causes in that order.
    """
    cdef const Net* net = problem.net
    cdef Scopes* scopes = &factoring.scopes
    cdef const Family* family
    cdef Piece* pieces = <Piece*>take(scratch, net.most_nodes, sizeof(Piece))
    cdef Piece nat
    cdef int child, at, count, room = 1
    for child in problem.children[:problem.n_children]:
        room += 1 + min(net.families[child].nat.n_nodes, 3 * problem.n_hidden)  # Each cut shrinks something.
    scopes[0] = Scopes(problem.n_hidden, 0, NULL, NULL, NULL, 0, NULL, problem.n_late)
    scopes.sizes = take_ints(arena, problem.n_hidden + room, 0)
    scopes.tables = <Axes*>take(arena, room, sizeof(Axes))
    factoring.factors, factoring.cells = <Factor*>take(arena, room, sizeof(Factor)), 0
    factoring.order = NULL
    for at in range(problem.n_hidden):
        scopes.sizes[at] = net.sizes[problem.hidden[at]]
    for child in problem.children[:problem.n_children]:
        family = &net.families[child]
        if family.nat.n_nodes == 0:
            add_table(problem, factoring, child, family.members, family.n_parents + 1, arena)
            continue
        nat = family.nat
        if ranks != NULL:
            rejoin(&family.nat, ranks, False, &nat, scratch)
        count = cut(&nat, seen_level(problem, child), problem.spans, grain, net.n + scopes.n_vertices, pieces, arena)
        for at in range(count):
            factoring.cells += pieces[at].cells
            if factoring.cells > problem.limit:
                return 0
            add_piece(problem, factoring, child, pieces[at], arena)
            scopes.sizes[scopes.n_vertices] = pieces[at].size
            scopes.n_vertices += at < count - 1 and pieces[at].size > 1
    if problem.n_joint:
        add_table(problem, factoring, -1, problem.joint, problem.n_joint, arena)
    factoring.order = take_ints(arena, scopes.n_vertices, 0)
    return 0


cdef int queue_vertices(const Problem* problem, const int* ranks, Factoring* factoring, Arena* arena) except -1 nogil:
    """Each cause goes in its turn, just after the gate variables that waited for it."""
    cdef Scopes* scopes = &factoring.scopes
    cdef int* last = take_ints(arena, scopes.n_vertices, -1)  # By vertex: the last rank at or below it.
    cdef Ranked* queue = <Ranked*>take(arena, scopes.n_vertices, sizeof(Ranked))
    cdef const Factor* factor
    cdef const Node* node
    cdef int at, rank, count = 0
    for at in range(problem.n_hidden):
        last[at] = ranks[problem.hidden[at]]
        if last[at] >= 0:
            queue[count], count = Ranked(2 * last[at] + 1, at), count + 1
    for factor in factoring.factors[:scopes.n_tables]:
        rank = -1
        for node in factor.piece.nodes[:factor.piece.n_nodes]:
            rank = max(rank, last[vertex_of(problem, node.variable)]) if node.span > 1 else rank
        for node in factor.piece.nodes[:factor.piece.n_nodes]:
            if node.span > 1 and node.first_row < 0 and rank >= 0:
                queue[count], count = Ranked(2 * rank, vertex_of(problem, node.variable)), count + 1
        if factor.piece.n_nodes and factor.piece.output >= problem.net.n:
            last[vertex_of(problem, factor.piece.output)] = rank
    sort_ranked(queue, count)
    scopes.queue, scopes.n_queued = last, count
    for at in range(count):
        scopes.queue[at] = queue[at].item
    return 0


cdef int try_queue(Factoring tried, double bound, Factoring* best, Arena* arena) except -1 nogil:
    """Take a factoring, with its queue, if it costs less than `bound`. Returns whether."""
    cdef Trial trial
    tried.order = take_ints(arena, tried.scopes.n_vertices, 0)
    find_order(&tried.scopes, 0, bound - tried.cells, tried.order, &trial)
    tried.cells += trial.cells
    if tried.cells < bound:
        best[0] = tried
    return tried.cells < bound


cdef int try_aligned(const Problem* problem, double bound, Factoring* best, Arena* arena,
                     Arena* scratch) except -1 nogil:
    """If there are wide gates, align them, and take that factoring if it costs less than `bound`. Returns whether."""
    cdef Causes* gates = <Causes*>take(scratch, problem.n_children, sizeof(Causes))
    cdef const Piece* nat
    cdef int child, n_gates = 0, widest = 0
    cdef Factoring aligned
    for child in problem.children[:problem.n_children]:
        nat = &problem.net.families[child].nat
        if nat.n_nodes:
            find_causes(nat, seen_level(problem, child), problem.spans, &gates[n_gates], scratch)
            widest = max(widest, gates[n_gates].n)
            n_gates += gates[n_gates].n > 1
    if widest < WIDE:
        return False
    cdef int* ranks = take_ints(scratch, problem.net.n, -1)
    rank_causes(gates, n_gates, ranks, problem.net.n, scratch)
    factorise(problem, 0, ranks, &aligned, arena, scratch)
    if aligned.cells > problem.limit:
        return False
    queue_vertices(problem, ranks, &aligned, scratch)
    return try_queue(aligned, bound, best, arena)


cdef inline double grain_of(const Problem* problem, int kind) noexcept nogil:
    """Small pieces, the smallest, or tables for all but wide families: which is cheapest depends on the graph."""
    if not problem.gate_variables:
        return INFINITY
    return 32 if kind == 0 else 0 if kind == 1 else 8192


cdef int run_trials(const Problem* problem, Factoring* best, Arena* arena, Arena* scratch) except -1 nogil:
    cdef Factoring[GRAINS] kinds
    cdef Factoring queued
    cdef Trial trial
    cdef int number, kind, best_kind = 0, n_kinds = 1, child
    cdef double worth, work = 0, bound = problem.limit * (HOPELESS if problem.effort else 1)
    if problem.bound:  # Mini-buckets need a whole order, however dear.
        bound = 1e30
    for child in problem.children[:problem.n_children if problem.gate_variables else 0]:
        n_kinds = GRAINS if problem.net.families[child].nat.n_nodes else n_kinds
    cdef bint aligns = n_kinds > 1 and problem.states != NULL
    for number in range(MOST_TRIALS):
        kind = number % n_kinds if number < 3 * n_kinds else best_kind
        if number < n_kinds:
            factorise(problem, grain_of(problem, kind), NULL, &kinds[kind], arena, scratch)
        trial = Trial(0, 0)
        if kinds[kind].cells <= problem.limit:
            find_order(&kinds[kind].scopes, number // n_kinds + MOST_TRIALS * problem.variant,
                       bound - kinds[kind].cells, kinds[kind].order, &trial)
        trial.cells += kinds[kind].cells
        if number == 0 or (trial.cells < bound and kinds[kind].cells <= problem.limit):
            best[0], best_kind = kinds[kind], kind
            best.cells, bound = trial.cells, min(bound, trial.cells)
            kinds[kind].order = take_ints(arena, kinds[kind].scopes.n_vertices, 0)
        work += CELLS_A_LOOKUP * trial.work
        if number < n_kinds and problem.n_queued and kinds[kind].order != NULL:
            queued = kinds[kind]
            queued.scopes.queue, queued.scopes.n_queued = problem.queue, problem.n_queued
            bound = best.cells if try_queue(queued, bound, best, arena) else bound
        if number == 0 and aligns and best.cells > min(ALIGN_FROM * work, problem.limit):
            bound = best.cells if try_aligned(problem, bound, best, arena, scratch) else bound
        if problem.every_grain and number + 1 < n_kinds:
            continue
        worth = min(best.cells, problem.limit)
        if number >= 3 * n_kinds and best.cells > NEAR_MISS * problem.limit:
            worth *= NEAR_MISS * problem.limit / best.cells
        if work * (number + 2) >= problem.effort * worth * (number + 1):
            break
        if best.cells > problem.limit * HOPELESS and number >= n_kinds:
            break
    return 0


cdef int order_backwards(const Problem* problem, Factoring* best, Arena* arena, Arena* scratch) except -1 nogil:
    """Sampling from such a plan goes forward through the network, and never has to split a family."""
    cdef const Factor* factor
    cdef int first = 0, stop, at, child, count = 0
    factorise(problem, FORWARD_GRAIN, NULL, best, arena, scratch)
    for child in problem.children[:problem.n_children if best.order != NULL else 0]:
        stop = first
        while stop < best.scopes.n_tables and best.factors[stop].child == child:
            stop += 1
        if problem.spans[child] > 1:
            best.order[count], count = problem.vertex_of[child], count + 1
        for at in reversed(range(first, stop - 1)):
            factor = &best.factors[at]
            if factor.piece.size > 1:
                best.order[count], count = vertex_of(problem, factor.piece.output), count + 1
        first = stop
    best.cells = INFINITY
    return 0


cdef int search(const Problem* problem, Factoring* best, Arena* arena) except -1 nogil:
    """The cheapest factoring found with the problem's effort. Work is counted, not timed, so the result repeats."""
    cdef Arena scratch = Arena(NULL, NULL, 0, 0)
    cdef int at
    for at in range(problem.n_hidden):
        problem.spans[problem.hidden[at]] = problem.net.sizes[problem.hidden[at]]
        problem.vertex_of[problem.hidden[at]] = at
    try:
        if problem.forward:
            order_backwards(problem, best, arena, &scratch)
        else:
            run_trials(problem, best, arena, &scratch)
    finally:
        release(&scratch)
        for at in range(problem.n_hidden):
            problem.spans[problem.hidden[at]] = 1
    return 0
