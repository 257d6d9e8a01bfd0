from natbn_core.common.arena cimport Arena
from natbn_core.inference.factoring cimport Factoring, Problem
from natbn_core.inference.pieces cimport Lanes
from natbn_core.inference.triangulation cimport Axes


cdef struct Link:  # How an input lines up with a step's table, which is walked in blocks.
    int factor, step  # The input is a factor or an earlier step's message. The other is -1.
    int n_shared, n_free
    int* sources  # (n_shared,): where blocks start in the input, over the outer axes that it has.
    int* shared  # (n_shared,): where they start in the table.
    int* free  # (n_free,): the offsets of the blocks that read the same cells of the input.
    int* inner  # (block,): each cell's offset in the input. NULL if the cells lie side by side.
    bint flat  # Whether a whole block reads one cell.


# Multiply some inputs and sum one vertex out, whose axis is the slowest, so that each state has a slab.
# A step with no vertex only gathers small inputs, so that a large table is swept once for all of them.
cdef struct Step:
    int vertex, states
    int variable  # -1 unless the vertex is one of the network's variables.
    Axes axes  # Of the message.
    int slab, block
    size_t table, message  # Places in the workspace.
    bint primed  # Whether an earlier step writes its message straight into this one's table.
    int siblings  # How many of the next steps with a vertex have this same one. Only mini-buckets have any.
    int shift  # Of a mini-bucket: where its weights by state lie among a run's `shifts`. Otherwise -1.
    Link* links
    int n_links


cdef struct Plan:  # A junction tree whose cliques are the steps' tables.
    Factoring factoring
    Step* steps
    int n_steps, largest, longest_block, n_shifts
    size_t workspace


cdef int build(const Problem* problem, Plan* plan, Lanes* lanes, Arena* arena) except -1 nogil
