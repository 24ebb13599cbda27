"""Expressions. Python parses the text; what the language allows is copied into terms, and nothing is executed."""

from __future__ import annotations

import ast
import keyword
import math
import re
import unicodedata
import warnings
from dataclasses import dataclass
from typing import Any, Literal

from shapez3.language import limits
from shapez3.language.nodes import Items, Node, Table, Text, text_of
from shapez3.trace.diagnostics import InputError, Location

Kind = Literal[
    "constant", "name", "list", "star", "call", "keyword", "attribute", "index", "slice",
    "unary", "binary", "compare", "and", "or", "if",
    "unparsed",  # a value of the long form, which is a word or an expression, as its op decides
    "op", "block", "function", "repeat", "stage",  # what a call becomes once its name is looked up
    "output",  # an output of a stage, by name
    "cost",  # `cost.flops` and its like
]  # fmt: skip


@dataclass(slots=True, eq=False)
class Term:
    """One part of an expression.

    `value` is the constant, the name (of a call, a keyword or an attribute too), or the operator or operators.
    A call's parts are its arguments, keywords last; the parts of an `if` are its condition, then the two results.
    """

    kind: Kind
    value: Any
    parts: tuple[Term, ...]
    node: Node
    start: int = 0
    end: int = 0

    @property
    def location(self) -> Location:
        return self.node.locate(self.start, self.end) if isinstance(self.node, Text) else self.node.location

    @property
    def text(self) -> str:
        if isinstance(self.node, Text):
            return self.node.text[self.start : self.end]
        return f"[{', '.join(part.text for part in self.parts)}]"


_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^",
    ast.USub: "-", ast.UAdd: "+", ast.Not: "not", ast.Invert: "~",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.In: "in", ast.NotIn: "not in", ast.Is: "is", ast.IsNot: "is not",
}  # fmt: skip
_NAMESPACES = ("hlo",)
_STRING_OR_LEADING_ZERO = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.])(?<![\d.][eE][+-])(0[\d_]+)""")
_WORD_AFTER_NUMBER = re.compile(r"\d\.?[a-z]")
_SLIPS = (
    (r"\.\.(?!\.)(?<!\.\.\.)", "a range is for a dim or for `values`; as a condition, write `1 <= n <= 64`"),
    (r"&&|\|\||!(?!=)", "write `and`, `or` and `not`"),
    (r"^\d+([x\u00d7]\d+)+$", "a shape is a list: `[1, 3, 224, 224]`"),
    (r"=<|=>", "write `<=` or `>=`"),
    (r"^(?:[^()]|\([^()]*\))*(?<![=<>!])=(?!=)", "to compare, write `==`"),
    (r"(?<![\w.])\d+ ?[a-zA-Z(]|\u00d7", "to multiply, write `*`: `2 * n`, `4 * GiB`"),
)


def name_of(node: Node, what: str, written: str | None = None) -> str:
    """A name that is being declared: all of `node`, or the part of it that is `written`."""
    name = (text_of(node, what).text if written is None else written).strip()
    if not name.isascii():
        name = unicodedata.normalize("NFC", name)
    if keyword.iskeyword(name):
        raise InputError(f"`{name}` is a reserved word, so it cannot be {what}", node.location, f"call it `{name}_`")
    if not name.isidentifier():
        hint = (
            f"a name has letters, digits and `_`, and no digit first: `{re.sub(r'^(?=[0-9])|[^0-9A-Za-z]', '_', name)}`"
        )
        if ":" in name:
            hint = f"put a space after the colon: `{name.replace(':', ': ', 1)}`"
        raise InputError(f"`{name}` cannot be {what}", node.location, hint if name else None)
    return name


def names_in(term: Term) -> list[Term]:
    """The terms that are names, from left to right."""
    return [term] if term.kind == "name" else [name for part in term.parts for name in names_in(part)]


def parse(node: Node) -> Term:
    """The expression that a value holds. A YAML list is a list of expressions."""
    if isinstance(node, Items):
        return Term("list", None, tuple(map(parse, node.items)), node)
    if isinstance(node, Table):
        hint = "YAML reads `: ` as the start of a mapping; put the expression in quotes"
        raise InputError("an expression is wanted here, not a mapping", node.location, hint)
    return parse_part(node, 0, len(node.text))


def parse_part(node: Text, start: int, end: int) -> Term:
    written = node.text[start:end]
    text = written.strip()
    if not text:
        raise InputError("an expression is missing", node.location)
    if len(text) > limits.EXPRESSION_CHARACTERS:
        message = f"the expression is longer than the limit of {limits.EXPRESSION_CHARACTERS:,} characters"
        raise InputError(message, node.locate(start, start + 1), "give its parts names of their own")
    start += len(written) - len(written.lstrip())
    if text.isascii() and text.isidentifier() and not keyword.iskeyword(text):
        return Term("name", text, (), node, start, start + len(text))
    parser = _Parser(node, text.replace("\n", " ").replace("\r", " "), start)
    return parser.term(parser.tree(), 0)


class _Parser:
    __slots__ = ("characters", "node", "offset", "text")

    def __init__(self, node: Text, text: str, offset: int) -> None:
        self.node, self.text, self.offset = node, text, offset
        # Python counts columns in UTF-8 bytes.
        self.characters: list[int] | None = None
        if not text.isascii():
            self.characters = [at for at, character in enumerate(text + " ") for _ in character.encode()]

    def tree(self) -> ast.expr:
        try:
            return self.python_tree(self.text)
        except SyntaxError as error:
            if "leading zeros" in error.msg:
                self.refuse_leading_zero()
            raise self.syntax_error(error) from None
        except (RecursionError, MemoryError):
            raise self.too_deep() from None
        except ValueError:
            raise InputError("the expression holds a null character", self.node.location) from None

    def refuse_leading_zero(self) -> None:
        """`[b, 1,024]` would otherwise be `[b, 1, 24]`."""
        for match in _STRING_OR_LEADING_ZERO.finditer(self.text):
            if digits := match[1]:
                place = self.node.locate(self.offset + match.start(), self.offset + match.end())
                hint = f"write `{digits.lstrip('0_') or 0}`"
                if len(digits) == 3:
                    before = re.search(r"(\d[\d,]*), ?$", place.text[: place.column - 1])
                    whole = f"{before[1].replace(',', '_') if before else 1}_{digits}"
                    hint = f"a comma separates sizes: write one number as `{whole}`, or else {hint}"
                raise InputError(f"the number `{digits}` has a leading zero", place, hint)

    @staticmethod
    def python_tree(text: str) -> ast.expr:
        if "\\" not in text and not _WORD_AFTER_NUMBER.search(text):
            return ast.parse(text, mode="eval").body
        with warnings.catch_warnings(action="ignore"):  # Python remarks on `"\d"` and `1if`
            return ast.parse(text, mode="eval").body

    def too_deep(self) -> InputError:
        message = f"the expression is nested deeper than the limit of {limits.EXPRESSION_DEPTH} levels"
        return InputError(message, self.node.locate(self.offset, self.offset + 1), "give its parts names of their own")

    def syntax_error(self, error: SyntaxError) -> InputError:
        if "too many nested" in error.msg:
            return self.too_deep()
        if "integer string conversion" in error.msg:
            return too_large(self.node.location)
        at = self.offset + min(error.offset or len(self.text), len(self.text)) - 1
        hint = next((hint for pattern, hint in _SLIPS if re.search(pattern, self.text)), None)
        cause = error.msg.partition(". ")[0].partition(";")[0]
        return InputError(f"cannot read the expression: {cause}", self.node.locate(at, at + 1), hint)

    def term(self, tree: Any, depth: int) -> Term:
        if depth > limits.EXPRESSION_DEPTH:
            raise self.too_deep()
        start, end = tree.col_offset, tree.end_col_offset
        if self.characters:
            start, end = self.characters[start], self.characters[end]
        term = Term("constant", None, (), self.node, self.offset + start, self.offset + end)
        parts: list[Any] = []
        form = type(tree)
        if form is ast.Name:
            # Python folds look-alike letters together (NFKC); a name stays as it was typed.
            term.kind = "name"
            term.value = unicodedata.normalize("NFC", self.text[start:end]) if self.characters else tree.id
            return term
        if form is ast.Constant:
            if end - start > 1 and self.text[start] == "0":  # Python takes `000` and `024.5`
                self.refuse_leading_zero()
            term.value = self.constant(tree.value, term)
            return term
        if form is ast.Call:
            term.kind, parts = "call", [*tree.args, *tree.keywords]
            callee = tree.func
            if type(callee) is ast.Name:
                term.value = self.term(callee, depth).value if self.characters else callee.id
            elif type(callee) is not ast.Attribute:
                raise InputError("only an op or a block can be called", term.location, "to multiply, write `*`")
            elif type(callee.value) is ast.Name and callee.value.id in _NAMESPACES:
                term.value = f"{callee.value.id}.{callee.attr}"
            else:
                term.value, parts = callee.attr, [callee.value, *parts]
        elif form is ast.BinOp and type(tree.op) in _OPERATORS:
            term.kind, term.value, parts = "binary", _OPERATORS[type(tree.op)], [tree.left, tree.right]
        elif form is ast.keyword and tree.arg:
            term.kind, term.value, parts = "keyword", tree.arg, [tree.value]
        elif form is ast.List or form is ast.Tuple:
            term.kind, parts = "list", tree.elts
        elif form is ast.UnaryOp:
            term.kind, term.value, parts = "unary", _OPERATORS[type(tree.op)], [tree.operand]
        elif form is ast.Attribute:
            term.kind, term.value, parts = "attribute", tree.attr, [tree.value]
        elif form is ast.Subscript:
            term.kind = "index"
            parts = [tree.value, *(tree.slice.elts if type(tree.slice) is ast.Tuple else [tree.slice])]
        elif form is ast.Slice:
            left_out = ast.copy_location(ast.Constant(None), tree)
            term.kind, parts = "slice", [part or left_out for part in (tree.lower, tree.upper, tree.step)]
        elif form is ast.Starred:
            term.kind, parts = "star", [tree.value]
        elif form is ast.Compare:
            term.kind, parts = "compare", [tree.left, *tree.comparators]
            term.value = tuple(_OPERATORS[type(operator)] for operator in tree.ops)
        elif form is ast.BoolOp:
            term.kind, parts = "and" if type(tree.op) is ast.And else "or", tree.values
        elif form is ast.IfExp:
            term.kind, parts = "if", [tree.test, tree.body, tree.orelse]
        else:
            hint = "an expression has names, numbers, lists, arithmetic, comparisons, indexing and calls"
            raise InputError(f"`{term.text}` is Python that a spec does not allow", term.location, hint)
        depth += 1
        term.parts = tuple([self.term(part, depth) for part in parts])
        return term

    @staticmethod
    def constant(value: object, term: Term) -> object:
        if isinstance(value, int) and value.bit_length() > limits.INTEGER_BITS:
            raise too_large(term.location)
        if isinstance(value, bytes | complex) or (isinstance(value, float) and math.isinf(value)):
            raise InputError(f"`{term.text}` is not an integer, a finite real number or a string", term.location)
        return value


def too_large(location: Location) -> InputError:
    return InputError(f"the number is larger than the limit of 2**{limits.INTEGER_BITS}", location)
