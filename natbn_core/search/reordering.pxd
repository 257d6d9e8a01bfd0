from natbn_core.common.splitmix cimport Random
from natbn_core.search.scorer cimport Scoring
from natbn_core.search.state cimport Change, Graph

# Each fills in a change that has room for every node's family.
cdef int best_reordering(Scoring s, const Graph* graph, int node, Change* change) except -1 nogil
cdef int forced_reordering(Scoring s, const Graph* graph, int node, Random* random, Change* change) except -1 nogil
