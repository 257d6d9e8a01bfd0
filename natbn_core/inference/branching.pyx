"""Depth-first branch and bound for the most probable explanation, at a cost that no table of a NAT sets.

A partial assignment is bounded by each family's best over its free members. A NAT's best comes from one pass of
bounds up its tree. Beside that, a guess gives each free variable its usual state. The search branches where a family
falls furthest short of its bound under the guess, which in diagnosis is a finding that nothing explains yet.
"""

cimport cython
from libc.math cimport log

from natbn_core.common.arena cimport Arena, release, take, take_doubles, take_ints
from natbn_core.inference.alignment cimport find_above, rejoin
from natbn_core.inference.packed cimport Family, Net, Packed
from natbn_core.inference.pieces cimport Node, Piece


cdef enum:  # The rows of a node's bounds: on the chance of a level, of at most that level, and of at least that level.
    EQUAL, AT_MOST, AT_LEAST, ROWS

cdef double SLACK = 1e-9  # A gain this small is rounding.


cdef struct Tree:
    Piece nat
    int* above


cdef struct View:  # An assignment, and each family's best logarithm under it.
    int* states  # -1 where free.
    double* bests
    int* choices  # The child's state in each family's best.
    double** bounds  # By NAT: for each node, its rows given that a cause is active, then whether none need be.


cdef struct Branch:
    int variable, tried


cdef struct Search:
    const Net* net
    Tree* trees
    const double** likelihoods
    const int* ignored  # Whether a variable's family is cut away.
    int* usual
    View bound, guess
    double work


cdef inline double* bounds_of(const View* view, const Piece* nat, size_t node) noexcept nogil:
    return view.bounds[nat.output] + node * (ROWS * nat.levels + 1)


cdef void bound_leaf(const Search* search, const View* view, const Piece* nat, int leaf) noexcept nogil:
    cdef const Node* node = &nat.nodes[leaf]
    cdef int levels = nat.levels, state, level, given = view.states[node.variable] if node.variable >= 0 else 0
    cdef double* out = bounds_of(view, nat, leaf)
    cdef const double* row
    cdef double below, above
    for level in range(ROWS * levels):
        out[level] = 0
    out[ROWS * levels] = given < 0 or given == node.inactive
    for state in range(max(given, 0), given + 1 if given >= 0 else search.net.sizes[node.variable]):
        row, below, above = nat.rows + <size_t>(node.first_row + state) * levels, 0, 0
        for level in range(levels):
            below, above = below + row[level], above + row[levels - 1 - level]
            out[level] = max(out[level], row[level])
            out[AT_MOST * levels + level] = max(out[AT_MOST * levels + level], below)
            out[ROWS * levels - 1 - level] = max(out[ROWS * levels - 1 - level], above)


cdef void bound_gate(const View* view, const Piece* nat, int gate) noexcept nogil:
    """Both inputs may be active, or either alone. With no free cause below, the bounds are the probabilities."""
    cdef const Node* node = &nat.nodes[gate]
    cdef int levels = nat.levels, level, row, at, before
    cdef int joint = (AT_LEAST if node.direct else AT_MOST) * levels
    cdef int either = (AT_MOST if node.direct else AT_LEAST) * levels
    cdef const double* a = bounds_of(view, nat, node.left)
    cdef const double* b = bounds_of(view, nat, node.right)
    cdef double* out = bounds_of(view, nat, gate)
    cdef bint both = a[AT_LEAST * levels] > 0 and b[AT_LEAST * levels] > 0
    for level in range(levels):
        before = level + 1 if node.direct else level - 1
        out[joint + level] = a[joint + level] * b[joint + level]
        out[either + level] = a[either + level] + b[either + level] * max(0.0, 1 - a[either + level])
        out[level] = a[level] * b[joint + level] + (b[level] * a[joint + before] if 0 <= before < levels else 0)
        out[level] = min(out[level], out[joint + level], out[either + level])
        for row in range(ROWS):
            at = row * levels + level
            out[at] = max(out[at] * both, a[at] * b[ROWS * levels], b[at] * a[ROWS * levels])
    out[ROWS * levels] = a[ROWS * levels] * b[ROWS * levels]


cdef double table_best(Search* search, const View* view, const Family* family, int member, size_t cell,
                       int state) noexcept nogil:
    """The highest probability of the child's state, over the free parents from `member` on."""
    cdef int parent, own
    cdef double best = 0
    while member < family.n_parents and view.states[family.members[member]] >= 0:
        parent, member = family.members[member], member + 1
        cell = cell * search.net.sizes[parent] + view.states[parent]
    search.work += 2
    if member == family.n_parents:
        return family.values[cell * search.net.sizes[family.members[member]] + state]
    parent = family.members[member]
    for own in range(search.net.sizes[parent]):
        best = max(best, table_best(search, view, family, member + 1, cell * search.net.sizes[parent] + own, state))
    return best


cdef void score(Search* search, View* view, int child) noexcept nogil:
    cdef const Piece* nat = &search.trees[child].nat
    cdef const double* root = bounds_of(view, nat, nat.n_nodes - 1) if nat.n_nodes else <double*>NULL
    cdef int state, given = view.states[child]
    cdef double chance, best = -1
    for state in range(max(given, 0), given + 1 if given >= 0 else search.net.sizes[child]):
        if root == NULL:
            chance = table_best(search, view, &search.net.families[child], 0, 0, state)
        else:
            chance = max(root[nat.level_of[state]], root[ROWS * nat.levels] * (nat.level_of[state] == 0))
        chance *= 1 if search.likelihoods[child] == NULL else search.likelihoods[child][state]
        if chance > best:
            best, view.choices[child] = chance, state
    view.bests[child] = 0 if search.ignored[child] else log(best)
    search.work += 10


cdef void assign(Search* search, View* view, int variable, int state) noexcept nogil:
    cdef const Family* family = &search.net.families[variable]
    cdef const Tree* tree
    cdef int child, node
    if view.states[variable] == state:
        return
    view.states[variable] = state
    score(search, view, variable)
    for child in family.children[:family.n_children]:
        tree, node = &search.trees[child], 0
        if tree.nat.n_nodes:
            while tree.nat.nodes[node].variable != variable:
                node += 1
            search.work += node // 2
            bound_leaf(search, view, &tree.nat, node)
            while tree.above[node] >= 0:
                node, search.work = tree.above[node], search.work + 5 * tree.nat.levels
                bound_gate(view, &tree.nat, node)
        score(search, view, child)


cdef int start_view(Search* search, View* view, const int* states, Arena* arena) except -1 nogil:
    cdef int n = search.net.n, child
    cdef const Piece* nat
    view.states, view.choices, view.bests = take_ints(arena, n, 0), take_ints(arena, n, 0), take_doubles(arena, n)
    view.bounds = <double**>take(arena, n, sizeof(double*))
    for child in range(n):
        nat, view.states[child] = &search.trees[child].nat, states[child]
        view.bounds[child] = take_doubles(arena, <size_t>nat.n_nodes * (ROWS * nat.levels + 1) if nat.n_nodes else 0)
    return 0


cdef void score_anew(Search* search, View* view, int child) noexcept nogil:
    cdef const Piece* nat = &search.trees[child].nat
    cdef int node
    for node in range(nat.n_nodes):
        if nat.nodes[node].left < 0:
            bound_leaf(search, view, nat, node)
        else:
            bound_gate(view, nat, node)
    score(search, view, child)


@cython.final
cdef class Branching:
    """A search for explanations whose logarithm passes the `bar`. `states` has -1 for each hidden variable.

    `keep(states, logarithm)` gets each, perhaps more than once, and returns the new bar.
    """

    cdef Packed packed
    cdef Arena arena
    cdef Search state
    cdef Branch* branches
    cdef int depth
    cdef object keep
    cdef double bar

    def __cinit__(self, Packed packed not None, const int[::1] states not None, intervened, dict likelihoods not None,
                  double bar, keep):
        cdef Search* search = &self.state
        cdef const Net* net = &packed.net
        cdef Arena* arena = &self.arena
        cdef int* ignored = take_ints(arena, net.n, False)
        cdef double* weights
        cdef Tree* tree
        cdef int child, at
        if len(states) != net.n or not all([-1 <= states[at] < net.sizes[at] for at in range(net.n)]):
            raise ValueError("the states do not fit the network")
        self.packed, self.bar, self.keep = packed, bar, keep
        self.branches = <Branch*>take(arena, net.n, sizeof(Branch))
        search.net, search.ignored, search.trees = net, ignored, <Tree*>take(arena, net.n, sizeof(Tree))
        search.likelihoods = <const double**>take(arena, net.n, sizeof(double*))
        search.usual = take_ints(arena, net.n, 0)
        for child in range(net.n):
            tree, ignored[child], search.likelihoods[child] = &search.trees[child], child in intervened, NULL
            tree.nat = net.families[child].nat
            if tree.nat.n_nodes:
                rejoin(&net.families[child].nat, search.usual, True, &tree.nat, arena)
                tree.above = find_above(&tree.nat, arena)
            if child in likelihoods:
                search.likelihoods[child] = weights = take_doubles(arena, net.sizes[child])
                for at in range(net.sizes[child]):
                    weights[at] = likelihoods[child][at]
        start_view(search, &search.bound, &states[0], arena)
        start_view(search, &search.guess, &states[0], arena)
        for child in net.order[:net.n]:
            score_anew(search, &search.bound, child)
            score_anew(search, &search.guess, child)
            search.usual[child] = search.guess.choices[child]
            if net.families[child].n_children:  # Any other takes its best state within its own family.
                search.guess.states[child] = search.usual[child]

    def __dealloc__(self):
        release(&self.arena)

    def search(self, double work):
        """Go on for some nanoseconds of counted work. Returns whether the search is complete."""
        cdef int variable
        self.state.work = 0
        with nogil:
            while self.depth >= 0 and self.state.work < work:
                variable = self.visit()
                if variable >= 0:
                    self.branches[self.depth], self.depth = Branch(variable, 0), self.depth + 1
                self.advance()
        return self.depth < 0

    cdef int visit(self) except -2 nogil:
        """Keep the guess if it passes the bar. Returns the variable to branch on, or -1 if none can gain."""
        cdef Search* search = &self.state
        cdef const Family* family
        cdef double bound = 0, guess = 0, widest = 0
        cdef int child, member, chosen = -1
        search.work += search.net.n
        for child in range(search.net.n):
            bound += search.bound.bests[child]
        if not bound > self.bar + SLACK:
            return -1
        search.work += search.net.n
        for child in range(search.net.n):
            guess += search.guess.bests[child]
            if search.bound.bests[child] - search.guess.bests[child] > widest:
                chosen, widest = child, search.bound.bests[child] - search.guess.bests[child]
        if guess > self.bar + SLACK:
            search.work += 50 * search.net.n
            with gil:
                self.bar = self.keep([search.guess.choices[child] for child in range(search.net.n)], guess)
        if not bound > self.bar + SLACK:
            return -1
        if chosen >= 0:
            family = &search.net.families[chosen]
            for member in reversed(range(family.n_parents + (family.n_children > 0))):
                if search.bound.states[family.members[member]] < 0:
                    return family.members[member]
        for child in search.net.order[:search.net.n]:  # The guess is this branch's best, but others may pass too.
            if search.bound.states[child] < 0:
                return child
        return -1

    cdef void advance(self) noexcept nogil:
        """Take the deepest branch's next state, with the usual one last. A branch that has none left is undone."""
        cdef Search* search = &self.state
        cdef Branch* branch
        cdef int size, usual
        while self.depth > 0:
            branch = &self.branches[self.depth - 1]
            size, usual = search.net.sizes[branch.variable], search.usual[branch.variable]
            if branch.tried < size:
                branch.tried += 1
                assign(search, &search.bound, branch.variable, (usual + branch.tried) % size)
                assign(search, &search.guess, branch.variable, (usual + branch.tried) % size)
                return
            assign(search, &search.bound, branch.variable, -1)
            if not search.net.families[branch.variable].n_children:
                assign(search, &search.guess, branch.variable, -1)
            self.depth -= 1
        self.depth = -1
