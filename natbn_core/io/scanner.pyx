"""The tokens of model files. Rows and numbers go straight into arrays, with no Python object for each.

Every error is a ValueError, after which `Scanner.offset` is the place of the fault.
"""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.conversion cimport PyOS_string_to_double
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.string cimport memset, strcmp

cimport cython

cdef enum Kind:
    LETTER
    GAP  # White space and commas.
    MARK
    QUOTE
    COMMENT  # The first byte of what may be one.

cdef enum:
    MAX_AXES = 64
    GUESSES = 32


@cython.final
cdef class Cells:
    """The memory of a float64 array. For a small table, a typed memoryview costs more than the parsing."""

    cdef Py_buffer view
    cdef double* first
    cdef Py_ssize_t size, width

    def __dealloc__(self):
        PyBuffer_Release(&self.view)


cdef Cells cells_of(array, int flags):
    cdef Cells cells = Cells.__new__(Cells)
    PyObject_GetBuffer(array, &cells.view, flags | PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    if strcmp(cells.view.format, "d") or cells.view.ndim < 1:
        raise TypeError("a table must be an array of float64")
    cells.first = <double*>cells.view.buf
    cells.size = cells.view.len // sizeof(double)
    cells.width = cells.view.shape[cells.view.ndim - 1]
    return cells


def sums_to_one(table):
    """Whether every row is a distribution to the last few bits, and so needs no further check."""
    cdef Cells cells = cells_of(table, 0)
    cdef Py_ssize_t at, column = 0
    cdef double total = 0
    for at in range(cells.size):
        if not cells.first[at] >= 0:
            return False
        total += cells.first[at]
        column += 1
        if column == cells.width:
            if fabs(total - 1) > 1e-13:
                return False
            total, column = 0, 0
    return True


def too_deep(bytes text not None, Py_ssize_t limit):
    """The offset in JSON text at which brackets first nest past `limit`, or -1."""
    cdef const char* letters = text
    cdef Py_ssize_t at = 0, depth = 0, size = len(text)
    cdef bint quoted = False
    while at < size:
        if letters[at] == c'"':
            quoted = not quoted
        elif quoted:
            at += letters[at] == c"\\"
        elif letters[at] == c"[" or letters[at] == c"{":
            depth += 1
            if depth > limit:
                return at
        elif letters[at] == c"]" or letters[at] == c"}":
            depth -= 1
        at += 1
    return -1


cdef inline bint is_digit(unsigned char letter) noexcept:
    return c"0" <= letter <= c"9"


@cython.final
cdef class Scanner:
    """A cursor over UTF-8 text. Each of `marks` is a token by itself, and commas count as white space.

    `comment` is "/" for the comments of C++, or a byte that starts one to the end of the line.
    """

    cdef readonly bytes text
    cdef const unsigned char* letters  # As in all bytes, a zero follows the last, so looking one ahead is safe.
    cdef Py_ssize_t at, size
    cdef unsigned char kinds[256]

    def __cinit__(self, bytes text not None, bytes marks not None=b"", bytes comment not None=b""):
        cdef unsigned char letter
        self.text, self.letters, self.size = text, text, len(text)
        memset(self.kinds, LETTER, 256)
        for letter in b" \t\r\n\f\v,":
            self.kinds[letter] = GAP
        for letter in marks:
            self.kinds[letter] = MARK
        for letter in comment:
            self.kinds[letter] = COMMENT
        self.kinds[c'"'] = QUOTE
        self.kinds[0] = MARK

    @property
    def offset(self):
        """How many bytes lie behind the cursor."""
        return self.at

    @offset.setter
    def offset(self, Py_ssize_t at):
        self.at = min(max(at, 0), self.size)

    cdef inline bint opens_comment(self, Py_ssize_t at) noexcept:
        if self.kinds[self.letters[at]] != COMMENT:
            return False
        return self.letters[at] != c"/" or self.letters[at + 1] == c"/" or self.letters[at + 1] == c"*"

    cdef inline bint in_word(self, Py_ssize_t at) noexcept:
        cdef unsigned char kind = self.kinds[self.letters[at]]
        return kind == LETTER or (kind == COMMENT and not self.opens_comment(at))

    cdef int pass_comment(self) except -1:
        cdef Py_ssize_t end
        if self.letters[self.at] == c"/" and self.letters[self.at + 1] == c"*":
            end = self.text.find(b"*/", self.at + 2)
            if end < 0:
                raise ValueError("a comment opens here and never closes; end it with */")
            self.at = end + 2
        else:
            while self.at < self.size and self.letters[self.at] not in b"\r\n":
                self.at += 1
        return 0

    cdef inline int peek(self) except -1:
        """Move to the next token and give its first byte: 0 at the end."""
        cdef Py_ssize_t at
        while True:
            at = self.at
            while self.kinds[self.letters[at]] == GAP:
                at += 1
            self.at = at
            if not self.opens_comment(at):
                return self.letters[at]
            self.pass_comment()

    cdef Py_ssize_t closing_quote(self) except -1:
        cdef Py_ssize_t at = self.at + 1
        while at < self.size and self.letters[at] != c'"':
            at += 1 + (self.letters[at] == c"\\")
        if at >= self.size:
            raise ValueError('a quotation opens here and never closes; end it with "')
        return at

    cdef str decoded(self, Py_ssize_t start, Py_ssize_t end):
        try:
            return PyUnicode_DecodeUTF8(<const char*>self.letters + start, end - start, NULL)
        except UnicodeDecodeError:
            raise ValueError(f"{self.text[start:end][:40]!r} is not UTF-8 text; save the file as UTF-8") from None

    def unexpected(self, str wanted not None):
        """The error to raise where the next token is not what the grammar wants."""
        self.peek()
        if self.at == self.size:
            return ValueError(f"the file ends where {wanted} should be; is it cut short?")
        cdef Py_ssize_t end = self.at + 1
        while self.in_word(end) and self.in_word(self.at):
            end += 1
        return ValueError(f"found {self.decoded(self.at, end)[:40]!r} where {wanted} should be")

    def finished(self):
        """Whether no token is left."""
        self.peek()
        return self.at == self.size

    cdef inline Py_ssize_t end_of(self, str literal) except -2:
        """Where `literal` ends if it stands at the cursor, or else -1."""
        cdef Py_ssize_t at, length
        cdef const unsigned char* wanted = <const unsigned char*>PyUnicode_AsUTF8AndSize(literal, &length)
        if not 0 < length <= self.size - self.at:
            return -1
        for at in range(length):
            if self.letters[self.at + at] != wanted[at]:
                return -1
        return self.at + length

    cpdef bint accept(self, str token) except -1:
        """Pass the next token if it is this mark or keyword."""
        self.peek()
        cdef Py_ssize_t end = self.end_of(token)
        if end < 0 or (self.in_word(self.at) and self.in_word(end)):
            return False
        self.at = end
        return True

    def expect(self, *tokens):
        """Pass these marks and keywords, which must come next."""
        for token in tokens:
            if not self.accept(token):
                raise self.unexpected(repr(token))

    cpdef str word(self):
        """The next word or quotation."""
        cdef bint quoted = self.peek() == c'"'
        cdef Py_ssize_t end = self.closing_quote() if quoted else self.at
        while not quoted and self.in_word(end):
            end += 1
        if end == self.at:
            raise self.unexpected("a name")
        cdef str word = self.decoded(self.at + quoted, end)
        self.at = end + quoted
        return word.replace('\\"', '"') if quoted else word

    def words(self, str close not None):
        """The words up to a closing mark, which is passed. Inside braces, a word may hold brackets, as in (1_5]."""
        cdef list words = []
        cdef Py_ssize_t end
        cdef bint braced = close == "}"
        while not self.accept(close):
            end = self.at
            while self.in_word(end) or (braced and self.letters[end] in b"()[]|"):
                end += 1
            if end > self.at:
                words.append(self.decoded(self.at, end))
                self.at = end
            elif self.letters[end] == c'"':
                words.append(self.word())
            else:
                raise self.unexpected(f"a name or {close!r}")
        return words

    def family(self):
        """The names in "(child | parents)", where the bar may be left out."""
        self.expect("(")
        child = self.word()
        self.accept("|")
        return child, self.words(")")

    def skip_statement(self):
        """Pass free text up to its semicolon, or to the brace that closes its block."""
        cdef Py_ssize_t depth = 0
        cdef unsigned char letter
        while self.at < self.size:
            letter = self.letters[self.at]
            depth += (letter == c"{") - (letter == c"}")
            if depth < 0:
                return
            if letter == c'"':
                self.at = self.closing_quote()
            elif letter != c"/" and self.opens_comment(self.at):  # Free text may hold an address with //.
                self.pass_comment()
                continue
            self.at += 1
            if letter == c";":
                return
        raise self.unexpected("';'")

    cpdef Py_ssize_t whole(self) except -1:
        """The next token, as a count."""
        self.peek()
        cdef Py_ssize_t end = self.at, value = 0
        while is_digit(self.letters[end]) and end < self.at + 18:
            value = 10 * value + (self.letters[end] - c"0")
            end += 1
        if end == self.at or self.in_word(end):
            raise self.unexpected("a whole number")
        self.at = end
        return value

    cdef inline double number(self) except? -1:
        """Digits below 2^53 and a small power of ten are exact, so their quotient is rounded rightly (Clinger)."""
        cdef Py_ssize_t end = self.at, point = -1, n_digits
        cdef uint64_t digits = 0, scale = 1
        while True:
            if is_digit(self.letters[end]):
                digits = 10 * digits + (self.letters[end] - c"0")
                scale *= 1 if point < 0 else 10
            elif self.letters[end] == c"." and point < 0:
                point = end
            else:
                break
            end += 1
        n_digits = end - self.at - (point >= 0)
        if self.in_word(end) or not 0 < n_digits <= 19 or digits >> 53:
            return self.long_number()
        self.at = end
        return <double>digits / <double>scale

    cdef double long_number(self) except? -1:
        cdef char* stop = NULL
        cdef double value
        try:
            value = PyOS_string_to_double(<const char*>self.letters + self.at, &stop, NULL)
        except ValueError:
            raise self.unexpected("a number") from None
        cdef Py_ssize_t end = stop - <const char*>self.letters
        if self.in_word(end):
            raise self.unexpected("a number")
        self.at = end
        return value

    cdef Py_ssize_t run(self, double* cells, Py_ssize_t room) except -1:
        """Read numbers up to a mark or the end, store those that fit, and count them all."""
        cdef Py_ssize_t count = 0
        cdef double value
        while self.peek() and self.in_word(self.at):
            value = self.number()
            if count < room:
                cells[count] = value
            count += 1
        return count

    def take(self, table):
        """Fill an array from the next numbers, whatever follows them."""
        cdef Cells cells = cells_of(table, PyBUF_WRITABLE)
        cdef Py_ssize_t at
        for at in range(cells.size):
            self.peek()
            cells.first[at] = self.number()

    def numbers(self, table, str name not None, bint nested=False):
        """Fill an array from all the numbers up to a mark or the end. If `nested`, parentheses may group them."""
        cdef Cells cells = cells_of(table, PyBUF_WRITABLE)
        cdef Py_ssize_t count = 0, depth = 0, stored
        while True:
            stored = min(count, cells.size)
            count += self.run(cells.first + stored, cells.size - stored)
            if nested and self.letters[self.at] == c"(":
                depth += 1
                if depth > MAX_AXES:
                    raise ValueError(f"parentheses are nested more than {MAX_AXES} deep, which is the limit")
            elif depth and self.letters[self.at] == c")":
                depth -= 1
            else:
                break
            self.at += 1
        if depth:
            raise self.unexpected("a number or ')'")
        if count != cells.size:
            raise ValueError(f"found {count:,} probabilities for {name!r}, where {cells.size:,} are needed")

    cdef Py_ssize_t state(self, parent, tuple states, Py_ssize_t guess) except -1:
        """The position of the next label. Rows mostly come in order, so it is the guess or one just after."""
        cdef Py_ssize_t _, end, size = len(states)
        self.peek()
        for _ in range(min(size, GUESSES)):
            end = self.end_of(states[guess])
            if end >= 0:
                while self.letters[end] == c" ":
                    end += 1
                if self.letters[end] in b",)":
                    self.at = end
                    return guess
            guess = guess + 1 if guess + 1 < size else 0
        guess = parent.index(self.word())
        if not 0 <= guess < size:
            raise IndexError("a parent's index lies outside its states")
        return guess

    def rows(self, table, bytearray filled not None, str name not None, list parents not None):
        """Read a run of BIF rows, "(labels) numbers;", into a table, flag them in `filled`, and count them."""
        cdef Cells cells = cells_of(table, PyBUF_WRITABLE)
        cdef list states = [tuple(parent.states) for parent in parents]
        cdef Py_ssize_t[MAX_AXES] last
        cdef Py_ssize_t axis, row, found, count = 0, n_axes = len(states)
        if cells.view.ndim != n_axes + 1 or n_axes > MAX_AXES or not cells.size:
            raise TypeError("the table needs an axis for each parent and one for the child")
        for axis in range(n_axes):
            last[axis] = 0
            if len(<tuple>states[axis]) != cells.view.shape[axis]:
                raise TypeError("the table's axes must match the parents' states")
        while self.peek() == c"(":
            self.at += 1
            row = 0
            for axis in range(n_axes):
                last[axis] = self.state(parents[axis], <tuple>states[axis], last[axis])
                row = row * cells.view.shape[axis] + last[axis]
            if self.peek() != c")":
                raise self.unexpected(f"the ')' after one state for each parent of {name!r}")
            self.at += 1
            if row >= len(filled):
                raise TypeError("`filled` needs a flag for each row")
            if filled[row]:
                labels = ", ".join([states[axis][last[axis]] for axis in range(n_axes)])
                raise ValueError(f"the row ({labels}) of {name!r} stands twice; keep one")
            filled[row] = 1
            found = self.run(cells.first + row * cells.width, cells.width)
            if self.letters[self.at] != c";":
                raise self.unexpected("a number or ';'")
            if found != cells.width:
                raise ValueError(f"a row of {name!r} has {found:,} probabilities, where {cells.width:,} are needed")
            self.at += 1
            count += 1
        return count
