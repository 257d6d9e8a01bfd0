cdef struct Axes:  # The hidden variables of a table, as vertices, and how far apart their states lie in it.
    int n
    int* vertices
    int* strides


cdef struct Scopes:  # A graph in which the vertices of each table are all joined.
    int n_vertices, n_tables
    int* sizes
    Axes* tables
    int* queue  # Vertices that must go in this order. The others go whenever they are cheaper than the next.
    int n_queued
    double* loads  # By vertex: a trial adds the cells of each table that holds it. May be NULL.
    int n_late  # So many of the first vertices go after all others, whatever the queue says.


cdef struct Trial:
    double cells  # Of all the tables that elimination forms, as far as it went.
    double work  # What the trial itself took, in look-ups.


cdef int find_order(const Scopes* scopes, int number, double bound, int* order, Trial* trial) except -1 nogil
