"""XML as a tree whose elements know their lines. No entity is expanded, and nothing outside the file is read."""

from typing import NoReturn
from xml.parsers import expat

from natbn.errors import FormatError
from natbn.formats.draft import located
from natbn_core.arrays import Floats
from natbn_core.io.scanner import Scanner

MAX_DEPTH = 100
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


class Element:
    """An element. Its tag and the names of its attributes are in lower case."""

    __slots__ = ("attributes", "children", "line", "pieces", "tag")

    def __init__(self, tag: str, attributes: dict[str, str], line: int) -> None:
        self.tag = tag.lower()
        self.attributes = {name.lower(): value for name, value in attributes.items()} if attributes else attributes
        self.line = line
        self.children: list[Element] = []
        self.pieces: list[str] = []

    @property
    def text(self) -> str:
        """The text directly inside, without the white space around it."""
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list[Element]:
        """The children with one of these tags."""
        return [child for child in self.children if child.tag in tags]

    def one(self, tag: str) -> Element:
        """The only child with this tag."""
        if len(found := self.all(tag)) != 1:
            raise FormatError(f"<{self.tag}> holds {len(found)} <{tag}> elements; it needs one")
        return found[0]

    def fill(self, table: Floats, name: str) -> Floats:
        """`table`, filled with the numbers inside, which belong to the variable `name`."""
        scanner = Scanner(self.text.encode())
        scanner.numbers(table, name)
        if not scanner.finished():
            raise scanner.unexpected("a number")
        return table


def parse_xml(text: bytes, root: str) -> tuple[Element, list[tuple[int, str]]]:
    """The root element, which must have the given tag, and the comments with their lines."""
    parser = expat.ParserCreate()
    trail = [Element("", {}, 0)]
    comments: list[tuple[int, str]] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(trail) > MAX_DEPTH:
            raise FormatError(f"elements are nested more than {MAX_DEPTH} deep, which is the limit")
        element = Element(tag, attributes, parser.CurrentLineNumber)
        trail[-1].children.append(element)
        trail.append(element)

    def refuse(name: str, *_: object) -> NoReturn:
        raise FormatError(f"natbn does not expand entities, such as {name!r}; write its text in its place")

    parser.buffer_text = True
    parser.specified_attributes = True  # A default from the DTD would be copied to every element.
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: trail.pop()
    parser.CharacterDataHandler = lambda piece: trail[-1].pieces.append(piece)
    parser.CommentHandler = lambda comment: comments.append((parser.CurrentLineNumber, comment))
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    if (body := text.lstrip()).startswith(b"<?"):  # XML allows blank lines only behind the declaration.
        text = body.replace(b"?>", b"?>" + text[: len(text) - len(body)], 1)
    with located(lambda: f"line {parser.CurrentLineNumber}"):
        try:
            parser.Parse(text, True)
        except expat.ExpatError as error:
            raise FormatError(
                f"not well-formed XML at column {error.offset + 1}: {expat.ErrorString(error.code)}"
            ) from None
        except LookupError as error:
            raise FormatError(f"{error}; save the file as UTF-8") from None
        (element,) = trail[0].children
    if element.tag != root:
        raise FormatError(f"line {element.line}: the root element is <{element.tag}>, where <{root}> should be")
    return element, comments
