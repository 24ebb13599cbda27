"""The rule that a declaration under `ops` stands for."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from shapez3.contract.boundary import check_condition, dtype_named, layout_named, require_layout_fits
from shapez3.contract.op_declarations import Argument, OpDeclaration, Result
from shapez3.dialects.registry import REQUIRED, ArgumentError, Op, Parameter
from shapez3.language.arithmetic import Arithmetic, Value
from shapez3.language.evaluator import Evaluator
from shapez3.language.nodes import Placed, Text, define
from shapez3.language.resolver import Resolver
from shapez3.language.syntax import Term
from shapez3.shape_rules.axes import agreed_shape, require_rank
from shapez3.symbolic import Size, Truth
from shapez3.trace.diagnostics import InputError, suggestion
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import known, require
from shapez3.trace.walk import Unsupported, current

ANY_SIZE = "_"
_DIMS = object()  # the key of the dims' values in a walk's memory


def share_dims(values: Mapping[str, Value]) -> None:
    """Give the declared ops the dims of this walk."""
    current().memory[_DIMS] = values


@contextmanager
def sharing_dims(values: Mapping[str, Value]) -> Iterator[None]:
    """Give them the dims of a contract that another calls, for as long as that takes."""
    outer = current().memory[_DIMS]
    share_dims(values)
    try:
        yield
    finally:
        share_dims(outer)


def declared_ops(declarations: Collection[OpDeclaration], dims: Collection[str]) -> dict[str, Op]:
    """Looks up every name in the declarations, whether or not the op is ever called."""
    return {each.name: _Rule(each, dims).op for each in declarations}


class _Rule:
    def __init__(self, declared: OpDeclaration, dims: Collection[str]) -> None:
        self.declared = declared
        self.tensors = [each.name for each in declared.args]
        defined: dict[str, Placed] = {}
        for each in declared.args:
            define(defined, each.name, each.key)
        for attribute in declared.attributes:
            define(defined, attribute.name, attribute.key)
        shapes = [each.shape for each in declared.args if each.shape]
        terms = [*declared.requires, *(each.shape for each in declared.results), *filter(None, [declared.flops])]
        for term in (*shapes, *terms):
            _name_ellipses(term)
        self.local = {*defined, *self._bound_names(shapes)}
        resolver = Resolver(self.local | set(dims), hidden=_HIDDEN)
        for term in (*(size for shape in shapes for size in shape.parts if not _bare(size)), *terms):
            resolver.resolve(term)
            self._refuse_tensor_arithmetic(term)
        for text in (*(text for each in declared.args for text in each.dtypes), *(r.dtype for r in declared.results)):
            if text and not self._dtype_source(text):
                dtype_named(text)
        for result in declared.results:
            layout_named(result.layout)

    @property
    def op(self) -> Op:
        parameters = [
            Parameter(each.name, "Tensor", each.optional, None if each.optional else REQUIRED, False, False)
            for each in self.declared.args
        ] + [
            Parameter(each.name, "Size", False, REQUIRED if each.default is None else each.default, False, False)
            for each in self.declared.attributes
        ]
        return Op(self.declared.name, self, None, "all", trusted=True, declared_parameters=tuple(parameters))

    def _bound_names(self, shapes: list[Term]) -> set[str]:
        integers = {each.name for each in self.declared.attributes}
        kinds = dict.fromkeys(self.tensors, "an argument") | dict.fromkeys(integers, "a size")
        for shape in shapes:
            for size in [size for size in shape.parts if size.kind == "star"][1:]:
                raise InputError("a shape has one `...` at most", size.location)
            for size in shape.parts:
                if size.kind == "star" and not _bare(size):
                    raise InputError("in `args`, `*` takes a name, which the call binds", size.location)
                kind = "a run of axes" if size.kind == "star" else "a size"
                if (name := _bare(size)) and name != ANY_SIZE and kinds.setdefault(name, kind) != kind:
                    raise InputError(f"`{name}` is {kinds[name]}, so it cannot be {kind}", size.location)
        return set(kinds)

    def _refuse_tensor_arithmetic(self, term: Term) -> None:
        if term.kind == "name" and term.value in self.tensors:
            hint = f"a declaration speaks of its sizes: `{term.value}.shape`, `numel({term.value})`"
            raise InputError(f"`{term.value}` is a tensor", term.location, hint)
        inspects = (
            term.kind == "function"
            or (term.kind == "attribute" and term.value in ("shape", "ndim", "dtype"))
            or (term.kind == "compare" and term.value in (("is",), ("is not",)))
        )
        for part in term.parts:
            if not (inspects and part.kind == "name"):
                self._refuse_tensor_arithmetic(part)

    def _dtype_source(self, text: Text) -> str | None:
        """The argument whose dtype this is, if it is written `x.dtype`."""
        name, _, attribute = text.text.strip().rpartition(".")
        if attribute in self.tensors and not name:
            raise InputError(f"`{attribute}` is a tensor", text.location, f"write `{attribute}.dtype`")
        if attribute != "dtype":
            return None
        if name not in self.tensors:
            raise InputError(f"there is no argument `{name}`", text.location, suggestion(name, self.tensors))
        return name

    def __call__(self, /, **arguments: Value) -> Tensor | tuple[Tensor, ...]:
        declared = self.declared
        scope = _Scope(arguments, self.local, declared.name)
        evaluator = Evaluator(scope, Arithmetic(require))
        given = [(each, arguments[each.name]) for each in declared.args if arguments[each.name] is not None]
        # An expression may use a name that a later argument binds.
        pending = [(each, *size) for each, tensor in given for size in _bind(each, tensor, scope)]
        for each, axis, term in pending:
            _require_size(each, arguments[each.name], axis, term, evaluator.size(term))
        for each, tensor in given:
            if each.dtypes:
                _require_dtype(each, tensor, [self._dtype(text, scope) for text in each.dtypes])
        for term in declared.requires:
            check_condition(term, evaluator, "requires")
        usual = given[0][1].dtype if given else DType.F32
        results = tuple(self._result(each, usual, evaluator) for each in declared.results)
        if declared.flops and (flops := _count(declared.flops, scope)) is not None:
            current().node.flops = lambda: flops
        return results if len(results) > 1 else results[0]

    def _dtype(self, text: Text, scope: Mapping[str, Value]) -> DType:
        if (source := self._dtype_source(text)) is None:
            return dtype_named(text)
        if scope[source] is None:
            raise ArgumentError(f"`{self.declared.name}` takes a dtype from `{source}`, which this call leaves out")
        dtype: DType = scope[source].dtype
        return dtype

    def _result(self, result: Result, usual: DType, evaluator: Evaluator) -> Tensor:
        sizes = evaluator.shape(result.shape)
        shape = tuple(size for size in sizes if size is not None)
        if len(shape) < len(sizes):
            raise InputError("each size of a result is a number or an expression", result.shape.location)
        require_layout_fits(result.layout, len(shape))
        dtype = self._dtype(result.dtype, evaluator.scope) if result.dtype else usual
        return Tensor(shape, dtype, layout=layout_named(result.layout))


_HIDDEN = ("...", ANY_SIZE), "`_` is for the shapes in `args`, and `...` needs one in `args` to stand for"


class _Scope(dict[str, Value]):
    """A call's own names, in front of the dims."""

    def __init__(self, arguments: Mapping[str, Value], local: Collection[str], op: str) -> None:
        super().__init__(arguments)
        self.local, self.op = local, op

    def __missing__(self, name: str) -> Value:
        if name in self.local:
            hint = "guard its use, as in `mask is None or T == S`"
            raise ArgumentError(f"`{self.op}` uses `{name}`, and this call leaves out the argument that binds it", hint)
        return current().memory[_DIMS][name]


def _name_ellipses(term: Term) -> None:
    """Turn `...` in a list into `*name`, with a name that nothing else can have."""
    for part in term.parts:
        if term.kind == "list" and part.kind == "constant" and part.value is ...:
            part.kind, part.parts = "star", (replace(part, kind="name", value="..."),)
        else:
            _name_ellipses(part)


def _bare(size: Term) -> str | None:
    name = size.parts[0] if size.kind == "star" else size
    return name.value if name.kind == "name" else None


def _bind(argument: Argument, tensor: Tensor, scope: dict[str, Value]) -> list[tuple[int, Term]]:
    """Bind the bare names in an argument's shape. Gives the axes that are still to be checked, with their terms."""
    if argument.shape is None:
        return []
    terms = argument.shape.parts
    is_open = any(term.kind == "star" for term in terms)
    require_rank(tensor, len(terms) - is_open, None if is_open else len(terms), f"`{argument.name}`")
    pending, axis = [], 0
    for term in terms:
        name = _bare(term)
        width = tensor.rank - len(terms) + 1 if term.kind == "star" else 1
        if name is None or (name in scope and term.kind != "star"):
            pending.append((axis, term))
        elif name in scope:
            what = f"`{term.text}` in `{argument.name}` and in the arguments before it"
            agreed_shape(tensor.shape[axis : axis + width], scope[name], "argument", what)
        elif name != ANY_SIZE:
            scope[name] = tensor.shape[axis : axis + width] if term.kind == "star" else tensor.shape[axis]
        axis += width
    return pending


def _require_size(argument: Argument, tensor: Tensor, axis: int, term: Term, wanted: Size) -> None:
    label = "" if term.kind == "constant" else f"`{term.text}`, which is "
    size = tensor.shape[axis]
    require(
        size == wanted, "argument", "axis {} of `{}` is {}, but must be {}{}", axis, argument.name, size, label, wanted
    )


def _require_dtype(argument: Argument, tensor: Tensor, allowed: list[DType]) -> None:
    names = " or ".join(each.label for each in allowed)
    require(tensor.dtype in allowed, "dtype", "`{}` is {}, but must be {}", argument.name, tensor.dtype.label, names)


class _RoundingDown(Arithmetic):
    def require_exact(self, a: Size, b: Size) -> None:
        pass


def _count(flops: Term, scope: dict[str, Value]) -> Size | None:
    """A cost decides no verdict: a division in it rounds down, and one that cannot be worked out is not known."""

    def insist(condition: Truth, code: str, *message: object) -> None:
        if not known(condition):
            raise Unsupported(code)

    try:
        return Evaluator(scope, _RoundingDown(insist)).size(flops)
    except Unsupported:
        return None
