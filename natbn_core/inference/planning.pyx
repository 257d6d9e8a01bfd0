"""An elimination order turned into steps, with every index that propagation needs worked out."""

from libc.stdint cimport uint32_t

from natbn_core.common.arena cimport release, take, take_doubles, take_ints
from natbn_core.inference.alignment cimport Ranked, sort_ranked
from natbn_core.inference.factoring cimport Factor
from natbn_core.inference.pieces cimport tabulate
from natbn_core.inference.semiring cimport out_of_range


cdef enum:
    MOST_AXES = 32  # A table has fewer than 2^31 cells.
    GATHER_FROM = 512  # Cells. A smaller table takes its inputs one by one.
    GATHER_GAIN = 8  # How much smaller than a table the product of gathered inputs must be.


cdef struct Input:
    int factor, step
    Axes axes
    Input* following  # In its bucket or group.


cdef struct Scope:  # The vertices of a table, slowest first, which is their order of elimination.
    int n, cells
    int[MOST_AXES] vertices


cdef struct Group:
    uint32_t axes  # A bit for each of a scope's.
    int cells
    Input* inputs


cdef struct Builder:
    const Problem* problem
    Plan* plan
    Arena* arena
    Arena scratch
    const int* sizes
    int* rank
    int* marks  # By vertex, all 0 between uses.
    Input** buckets  # By vertex: the inputs in which it is the first to go.


cdef inline size_t reserve(Plan* plan, size_t cells) noexcept nogil:
    plan.workspace += cells + 7 if cells >= 64 else cells
    if cells >= 64:  # Start on a cache line.
        return (plan.workspace - cells) & ~(<size_t>7)
    return plan.workspace - cells


cdef int new_input(Builder* builder, int factor, int step, Axes axes, Input** inputs) except -1 nogil:
    cdef Input* item = <Input*>take(&builder.scratch, 1, sizeof(Input))
    item[0] = Input(factor, step, axes, inputs[0])
    inputs[0] = item
    return 0


cdef int post(Builder* builder, int factor, int step, Axes axes) except -1 nogil:
    cdef int vertex, first = axes.vertices[0]
    for vertex in axes.vertices[1:axes.n]:
        first = vertex if builder.rank[vertex] < builder.rank[first] else first
    return new_input(builder, factor, step, axes, &builder.buckets[first])


cdef void find_scope(Builder* builder, const Input* inputs, Scope* scope) noexcept nogil:
    cdef int vertex, at
    scope.n, scope.cells = 0, 1
    while inputs != NULL:
        for vertex in inputs.axes.vertices[:inputs.axes.n]:
            if not builder.marks[vertex]:
                builder.marks[vertex], at = True, scope.n
                while at and builder.rank[scope.vertices[at - 1]] > builder.rank[vertex]:
                    scope.vertices[at], at = scope.vertices[at - 1], at - 1
                scope.vertices[at], scope.n, scope.cells = vertex, scope.n + 1, scope.cells * builder.sizes[vertex]
        inputs = inputs.following
    for vertex in scope.vertices[:scope.n]:
        builder.marks[vertex] = 0


cdef uint32_t strides_in(Builder* builder, const Scope* scope, Axes axes, int* strides) noexcept nogil:
    """An input's stride along each axis of a scope, 0 where it lacks one. Returns a bit for each that it has."""
    cdef int at
    cdef uint32_t present = 0
    for at in range(axes.n):
        builder.marks[axes.vertices[at]] = axes.strides[at]
    for at in range(scope.n):
        strides[at], builder.marks[scope.vertices[at]] = builder.marks[scope.vertices[at]], 0
        present |= <uint32_t>(strides[at] > 0) << at
    return present


cdef inline int cells_of(const Builder* builder, const Scope* scope, uint32_t axes) noexcept nogil:
    cdef int at, cells = 1
    for at in range(scope.n):
        cells *= builder.sizes[scope.vertices[at]] if axes >> at & 1 else 1
    return cells


cdef int* offsets(Builder* builder, const Scope* scope, uint32_t axes, const int* strides) except NULL nogil:
    """The offset of each configuration of some axes, the last varying fastest."""
    cdef int* found = <int*>take(builder.arena, cells_of(builder, scope, axes), sizeof(int))
    cdef int axis, state, at, count = 1
    found[0] = 0
    for axis in reversed(range(scope.n)):
        if axes >> axis & 1:
            for state in range(1, builder.sizes[scope.vertices[axis]]):
                for at in range(count):
                    found[state * count + at] = found[at] + state * strides[axis]
            count *= builder.sizes[scope.vertices[axis]]
    return found


cdef int make_link(Builder* builder, const Scope* scope, const int* own, int outer, const Input* item,
                   Link* link) except -1 nogil:
    cdef int[MOST_AXES] strides
    cdef uint32_t present = strides_in(builder, scope, item.axes, strides), outside = (1U << outer) - 1
    cdef int axis
    link.factor, link.step, link.inner, link.flat = item.factor, item.step, NULL, present >> outer == 0
    link.n_shared = cells_of(builder, scope, outside & present)
    link.n_free = cells_of(builder, scope, outside & ~present)
    link.sources = link.shared = link.free = offsets(builder, scope, outside & present, strides)
    if outer:
        link.shared = offsets(builder, scope, outside & present, own)
        link.free = offsets(builder, scope, outside & ~present, own)
    for axis in range(outer, scope.n):
        if strides[axis] != own[axis]:
            link.inner = offsets(builder, scope, ((1U << scope.n) - 1) & ~outside, strides)
            break
    return 0


cdef Input* gather_small(Builder* builder, const Scope* scope, Input* inputs) except NULL nogil:
    """Replace each group of inputs whose product is small by a step that forms that product."""
    cdef int[MOST_AXES] strides
    cdef int n_groups = 0, at, cells, step
    cdef uint32_t axes
    cdef Group* groups = <Group*>take(&builder.scratch, count_of(inputs), sizeof(Group))
    cdef Group* group
    cdef Input* item
    cdef Group best
    while inputs != NULL:
        item, inputs = inputs, inputs.following
        axes, group = strides_in(builder, scope, item.axes, strides), &groups[n_groups]
        best = Group(axes, cells_of(builder, scope, axes), item)
        group[0] = Group(0, 0, NULL)
        for at in range(max(0, n_groups - 64), n_groups):
            cells = cells_of(builder, scope, groups[at].axes | axes)
            if cells <= scope.cells // GATHER_GAIN and (group.inputs == NULL or cells < best.cells):
                group, best = &groups[at], Group(groups[at].axes | axes, cells, item)
        n_groups += group.inputs == NULL
        item.following = group.inputs
        group[0] = best
    for group in groups[:n_groups]:
        if group.inputs.following == NULL:
            group.inputs.following, inputs = inputs, group.inputs
        else:
            step = add_step(builder, -1, group.inputs)
            new_input(builder, -1, step, builder.plan.steps[step].axes, &inputs)
    return inputs


cdef inline int count_of(const Input* inputs) noexcept nogil:
    cdef int count = 0
    while inputs != NULL:
        count, inputs = count + 1, inputs.following
    return count


cdef int add_step(Builder* builder, int vertex, Input* inputs) except -1 nogil:
    cdef Plan* plan = builder.plan
    cdef Scope scope
    cdef int[MOST_AXES] strides
    cdef int at, cells = 1, summed = vertex >= 0
    cdef Step* sender
    find_scope(builder, inputs, &scope)
    if scope.cells >= GATHER_FROM and inputs.following != NULL:
        inputs = gather_small(builder, &scope, inputs)
    cdef Step* step = &plan.steps[plan.n_steps]
    cdef int outer = scope.n
    step.vertex, step.states, step.block = vertex, builder.sizes[vertex] if summed else 1, 1
    step.variable = builder.problem.hidden[vertex] if 0 <= vertex < builder.problem.n_hidden else -1
    step.axes.n, step.axes.vertices = scope.n - summed, <int*>take(builder.arena, 2 * scope.n, sizeof(int))
    step.axes.strides = step.axes.vertices + scope.n
    for at in reversed(range(scope.n)):
        strides[at], cells = cells, cells * builder.sizes[scope.vertices[at]]
        if at >= summed:
            step.axes.vertices[at - summed], step.axes.strides[at - summed] = scope.vertices[at], strides[at]
        if step.block < (32 if scope.cells < 4096 else 64):
            step.block, outer = cells, at
    step.slab, step.table, step.primed, step.n_links = cells // step.states, reserve(plan, cells), False, 0
    step.siblings, step.shift = 0, -1
    step.message = reserve(plan, 1) if step.axes.n == 0 else step.table
    step.links = <Link*>take(builder.arena, count_of(inputs), sizeof(Link))
    while inputs != NULL:
        sender = &plan.steps[inputs.step] if inputs.step >= 0 and plan.steps[inputs.step].vertex >= 0 else NULL
        if sender != NULL and sender.slab == cells and not step.primed:
            sender.message, step.primed = step.table, True
        else:
            if sender != NULL:
                sender.message = reserve(plan, sender.slab)
            make_link(builder, &scope, strides, outer, inputs, &step.links[step.n_links])
            step.n_links += 1
        inputs = inputs.following
    plan.largest, plan.longest_block = max(plan.largest, cells), max(plan.longest_block, step.block)
    plan.n_steps += 1
    return plan.n_steps - 1


cdef double joint_cells(Builder* builder, const Input* group, const Input* item) noexcept nogil:
    """The cells of the product of a group of inputs and one more."""
    cdef const Input* member
    cdef double cells = 1
    cdef int vertex, mark
    for mark in reversed(range(2)):
        member = item
        while member != NULL:
            for vertex in member.axes.vertices[:member.axes.n]:
                cells *= builder.sizes[vertex] if mark and not builder.marks[vertex] else 1
                builder.marks[vertex] = mark
            member = group if member == item else member.following
    return cells


cdef int split_bucket(Builder* builder, Input* inputs, Input** groups) except -1 nogil:
    """Deal a bucket's inputs, largest first, into the groups that they enlarge the least. Returns how many."""
    cdef int count = count_of(inputs), n_groups = 0, at, group, best
    cdef Input** items = <Input**>take(&builder.scratch, count, sizeof(Input*))
    cdef Ranked* order = <Ranked*>take(&builder.scratch, count, sizeof(Ranked))
    cdef double* sizes = take_doubles(&builder.scratch, count)
    cdef double cells, least = 0
    for at in range(count):
        items[at], order[at], inputs = inputs, Ranked(inputs.axes.n, at), inputs.following
    sort_ranked(order, count)
    for at in reversed(range(count)):
        inputs, best = items[order[at].item], n_groups
        for group in range(n_groups):
            cells = joint_cells(builder, groups[group], inputs)
            if cells <= max(builder.problem.bound, sizes[group]) and (best == n_groups or cells / sizes[group] < least):
                best, least = group, cells / sizes[group]
        if best == n_groups:
            groups[best], n_groups = NULL, n_groups + 1
        sizes[best] = joint_cells(builder, groups[best], inputs)
        inputs.following, groups[best] = groups[best], inputs
    return n_groups


cdef int empty_bucket(Builder* builder, int vertex) except -1 nogil:
    cdef Plan* plan = builder.plan
    cdef Input** groups = &builder.buckets[vertex]
    cdef int count = 1, group, at
    if builder.problem.bound:
        groups = <Input**>take(&builder.scratch, count_of(builder.buckets[vertex]), sizeof(Input*))
        count = split_bucket(builder, builder.buckets[vertex], groups)
    for group in range(count):
        at = add_step(builder, vertex, groups[group])
        if count > 1:
            plan.steps[at].siblings, plan.steps[at].shift = count - 1 - group, plan.n_shifts
            plan.n_shifts += builder.sizes[vertex]
        if plan.steps[at].axes.n:
            post(builder, -1, at, plan.steps[at].axes)
    return 0


cdef int prepare(Factor* factor, Lanes* lanes, Arena* arena) except -1 nogil:
    """Tabulate a piece once and for all, unless it reads evidence or needs logarithms."""
    cdef int at
    for at in range(factor.piece.n_nodes):
        if factor.piece.nodes[at].variable >= 0 and factor.piece.nodes[at].span == 1:
            return 0
    if factor.piece.n_nodes == 0 or factor.piece.span == 1:
        return 0
    cdef double* table = take_doubles(arena, factor.cells)
    out_of_range()
    tabulate(&factor.piece, NULL, lanes, False, table)
    factor.ready = NULL if out_of_range() else table
    return 0


cdef int add_steps(Builder* builder, Lanes* lanes) except -1 nogil:
    cdef Plan* plan = builder.plan
    cdef Factoring* factoring = &plan.factoring
    cdef int n = factoring.scopes.n_vertices, at, vertex
    builder.sizes, builder.buckets = factoring.scopes.sizes, <Input**>take(&builder.scratch, n, sizeof(Input*))
    builder.rank, builder.marks = take_ints(&builder.scratch, n, 0), take_ints(&builder.scratch, n, 0)
    cdef size_t room = 2 * n + factoring.scopes.n_tables
    for at in range(factoring.scopes.n_tables if builder.problem.bound else 0):
        room += factoring.scopes.tables[at].n
    plan.steps = <Step*>take(builder.arena, room, sizeof(Step))
    plan.n_steps = plan.largest = plan.longest_block = plan.n_shifts = plan.workspace = 0
    for at in range(n):
        builder.rank[factoring.order[at]], builder.buckets[at] = at, NULL
    for at in range(factoring.scopes.n_tables):
        factoring.factors[at].place = reserve(plan, factoring.factors[at].cells)
        prepare(&factoring.factors[at], lanes, builder.arena)
        if factoring.scopes.tables[at].n:
            post(builder, at, -1, factoring.scopes.tables[at])
    for vertex in factoring.order[:n]:
        empty_bucket(builder, vertex)
        if builder.problem.bound and plan.workspace > builder.problem.limit:
            break
    reserve(plan, plan.longest_block)  # The last cells hold a block in transit.
    return 0


cdef int build(const Problem* problem, Plan* plan, Lanes* lanes, Arena* arena) except -1 nogil:
    """Complete a plan whose factoring is within the limit. Every hidden variable must stand in some factor.

    A plan of mini-buckets is left unfinished once its workspace passes the limit.
    """
    cdef Builder builder = Builder(problem, plan, arena, Arena(NULL, NULL, 0, 0), NULL, NULL, NULL, NULL)
    try:
        add_steps(&builder, lanes)
    finally:
        release(&builder.scratch)
    return 0
