from libc.stdint cimport int8_t, int16_t

from natbn_core.common.arena cimport Arena
from natbn_core.common.codes cimport code_t
from natbn_core.inference.pieces cimport Piece


cdef struct Family:
    int n_parents, n_children
    int* members  # The parents, then the child.
    int* children
    const double* values  # A table's cells, or a NAT's rows.
    size_t start, n_values  # Their place among the values of all families, laid end to end.
    Piece nat  # Has no nodes in a table.


cdef struct Net:
    int n
    int* sizes
    Py_ssize_t* first_state  # (n + 1,): where each variable starts among the states of all, laid end to end.
    int* order  # Parents come before children.
    Family* families
    size_t n_values
    int most_states
    int all_nodes, most_nodes, most_levels  # Over the NATs.


cdef struct Columns:  # The codes of a Dataset, of either width.
    char* cells
    Py_ssize_t rows
    bint wide


cdef class Packed:
    cdef Net net
    cdef Arena arena
    cdef readonly list values
    cdef int read_family(self, int child, object parents, object family) except -1


cdef inline int code_at(Columns columns, Py_ssize_t row, int variable) noexcept nogil:
    cdef Py_ssize_t at = variable * columns.rows + row
    return (<int16_t*>columns.cells)[at] if columns.wide else (<int8_t*>columns.cells)[at]


cdef inline void set_code(Columns columns, Py_ssize_t row, int variable, int code) noexcept nogil:
    cdef Py_ssize_t at = variable * columns.rows + row
    if columns.wide:
        (<int16_t*>columns.cells)[at] = code
    else:
        (<int8_t*>columns.cells)[at] = code


cdef inline Columns columns_of(const Net* net, const code_t[::1, :] codes, Py_ssize_t start, Py_ssize_t stop,
                               bint filled) except *:
    """Check the shape of the codes and, if they are `filled` already, the rows from `start` to `stop`."""
    cdef Py_ssize_t row
    cdef int variable
    cdef code_t highest
    cdef const code_t* column
    if codes.shape[1] != net.n or not 0 <= start <= stop <= codes.shape[0]:
        raise ValueError("the codes do not fit the network or the span of rows")
    for variable in range(net.n):
        highest, column = 0, &codes[0, 0] + variable * codes.shape[0]
        for row in range(start, stop if filled else start):
            highest = max(highest, column[row])
        if highest >= net.sizes[variable] or net.sizes[variable] > 1 << (8 * sizeof(code_t) - 1):
            raise ValueError("a code is out of range")
    return Columns(<char*>&codes[0, 0], codes.shape[0], sizeof(code_t) == 2)
