"""A traced model as its callers see it: the inputs, the outputs, and the sizes at which it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from shapez3.analysis.bounds import bounds_of
from shapez3.analysis.provisos import provisos_of
from shapez3.analysis.session import Session, describe
from shapez3.analysis.valid.condition import ValidSet, valid_set
from shapez3.analysis.valid.extents import Undecided
from shapez3.analysis.valid.phrases import conjoin, spoken
from shapez3.contract.boundary import declared_dtype, evaluated_range, layout_named
from shapez3.contract.contract import Contract
from shapez3.contract.declarations import TensorDeclaration
from shapez3.language.arithmetic import Arithmetic, Value
from shapez3.language.evaluator import Evaluator
from shapez3.results.data import BoundsResult, Finding
from shapez3.results.words import bracketed
from shapez3.solver.search import MODERATE, THOROUGH, Solver
from shapez3.symbolic import Atom, Expr, Size, Truth, any_of, mask_of, negate, show
from shapez3.symbolic.logic import conjuncts
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.dtypes import DType
from shapez3.trace.record import Graph, Path
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.walk import aside
from shapez3.values.inputs import ValueRange

T = TypeVar("T")

_REFUSED = "fixed-input-size"  # only a warning to `check`, as the graph itself is sound at those sizes
_OF_A_LOOP = "The shapes are those of the loop's first call. For its later calls, ask about the model itself."
_VAST = 2**20  # a limit this large on an open dim comes from a horizon
UNDECIDED = Finding(
    "undecided",
    None,
    None,
    "a size is not known, or a question about the sizes is too hard for the solver",
    hint="give the dims upper limits, or pin some with --dim",
)


@dataclass(frozen=True, slots=True, eq=False)
class Input:
    name: str
    shape: Shape
    dtype: DType
    value: tuple[Size | float | None, ...] | None  # all its elements, or one that fills it; None for one not followed
    values: ValueRange | None
    layout: str | None


def inputs_of(contract: Contract, graph: Graph) -> list[Input]:
    """The inputs as they are declared, over the graph's dims."""
    return _evaluated(contract, graph, lambda scope: [_input(each, scope) for each in contract.interface.inputs])


def calls_of(contract: Contract, graph: Graph) -> list[Size]:
    """The number of calls, if it is a loop."""
    loop = contract.signature.loop
    return _evaluated(contract, graph, lambda scope: [scope.size(loop.calls)]) if loop else []


def _evaluated(contract: Contract, graph: Graph, read: Callable[[Evaluator], list[T]]) -> list[T]:
    def evaluated() -> list[T]:
        dims: dict[str, Value] = {**graph.sizes, **contract.derived(graph.sizes)}
        return read(Evaluator(dims, Arithmetic(lambda *obligation: None)))  # the walk has recorded these

    found = aside(graph, evaluated)
    if found is None:
        raise Undecided
    return found


def _input(declared: TensorDeclaration, evaluator: Evaluator) -> Input:
    assert declared.shape
    dtype = declared_dtype(declared) or DType.F32
    shape = tuple(size for size in evaluator.shape(declared.shape) if size is not None)
    value = tuple(_flat(evaluator.value(declared.value), dtype, evaluator)) if declared.value else None
    values = evaluated_range(declared, dtype, evaluator)
    return Input(declared.name, shape, dtype, value, values, layout_named(declared.layout))


def _flat(value: Value, dtype: DType, evaluator: Evaluator) -> Iterator[Size | float | None]:
    if isinstance(value, tuple):
        yield from (item for each in value for item in _flat(each, dtype, evaluator))
    elif dtype.is_discrete:
        yield evaluator.arithmetic.size(value)
    else:
        yield value if isinstance(value, (int, float, Expr)) else None


class TracedModel:
    def __init__(self, contract: Contract, session: Session) -> None:
        self.contract, self.session, self.graph, self.solver = contract, session, session.graph, session.solver
        self.inputs = inputs_of(contract, self.graph)
        suspicions = (each for path in self.graph.paths for each in path.suspicions if each.code == _REFUSED)
        refusals = [each.path_condition & each.fails for each in suspicions]  # a runtime will not start on these sizes
        self.refused = any_of(each for each in refusals if not self.graph.data_symbols_in(each))
        if not self.solver.example(any_of(refusals) & negate(self.refused | session.fails)).impossible:
            raise Undecided
        session.fails = session.fails | self.refused

    @cached_property
    def valid(self) -> ValidSet:
        valid = valid_set(self.session, THOROUGH)
        if valid.exact or self.session.doubts:
            return valid
        # It has no short form, which a program does not need.
        return ValidSet(conjoin(map(spoken, conjuncts(negate(self.session.fails)))), True)

    @cached_property
    def bounds(self) -> BoundsResult:
        return bounds_of(self.session, self.valid)

    @property
    def runs(self) -> Truth:
        """Within the dims' intervals, where it is allowed and proved valid."""
        return self.valid.phrase.truth & self.graph.domain

    @cached_property
    def open_solver(self) -> Solver:
        """It knows only the dims' intervals, so it sees the sizes that steps, sets and assumptions rule out."""
        dims = [replace(dim, step=1, choices=None) for dim in self.graph.dims]
        return Solver(replace(self.graph, dims=dims, assumptions=()), self.session.clock)

    def never(self, condition: Truth) -> bool:
        """Whether it is proved that the condition is false wherever the model runs."""
        return self.solver.example(condition & self.runs, 2 * MODERATE).impossible

    @cached_property
    def paths(self) -> list[Path]:
        """Those that a run may follow to the end."""
        passes = negate(self.session.fails)
        paths = (path for path in self.graph.paths if path.complete or path.given_up)
        return [path for path in paths if not self.solver.example(path.path_condition & passes).impossible]

    @cached_property
    def outputs(self) -> dict[str, list[tuple[Truth, Tensor | None]]]:
        """Each output on the paths that give it, with their conditions."""
        outputs: dict[str, list[tuple[Truth, Tensor | None]]] = {}
        for path in self.paths:
            for name in path.returned or path.outputs:
                outputs.setdefault(name, []).append((path.path_condition, path.outputs[name]))
        return outputs

    def depends_on(self, symbol: Atom) -> bool:
        """Whether a dim bears on any input or output, or on whether the model runs."""
        tensors: list[Input | Tensor] = [
            *self.inputs,
            *(tensor for each in self.outputs.values() for _, tensor in each if tensor),
        ]
        conditions = (self.session.fails, self.runs, *(path.path_condition for path in self.paths))
        values = (*conditions, *(size for each in tensors for size in each.shape))
        return any(mask_of(each) & symbol.mask for each in values)

    def greatest(self, name: str, needed_for: str) -> int:
        """The greatest valid value of a dim, for a format that cannot do without one."""
        most = self.bounds.dims[name].max
        if most is None or (name in self.session.open_dims and self.session.horizon and most >= _VAST):
            hint = f"give it one, as in `--dim {name}={self.bounds.dims[name].min}..MAX`"
            raise InputError(f"`{name}` has no upper limit, which {needed_for} needs", Location(self.file), hint)
        return most

    @property
    def file(self) -> str:
        return self.contract.file

    @property
    def description(self) -> list[str]:
        """What has been proved, and what the proof takes as given."""
        condition, allowed = self.bounds.condition, ", ".join(map(describe, self.graph.dims))
        lines = [f"For {allowed}:"] if allowed else []
        lines += [f"assuming {each.text}," for each in self.graph.assumptions]
        lines += ["it is valid at every size." if condition == "True" else f"it is valid exactly when {condition}."]
        lines += [_OF_A_LOOP] * bool(self.contract.signature.loop)
        return [*lines, *(f"Provided that {each}." for each in self.provisos)]

    @property
    def provisos(self) -> list[str]:
        """What is needed of the data, which no shape can show."""
        trusted = dict.fromkeys(op for path in self.graph.paths for op in path.trusted_ops)
        return [
            *(f"`{each.name}` {words}" for each in self.inputs if (words := _contents(each))),
            *provisos_of(self.session),
            *(f"the rule given for `{op}` is right" for op in trusted),
        ]


def _contents(tensor: Input) -> str | None:
    if tensor.value is not None:
        return f"holds {_shown(tensor.value[0]) if len(tensor.value) == 1 else bracketed(map(_shown, tensor.value))}"
    return tensor.values and f"is in {range_text(tensor.values)}"


def _shown(item: Size | float | None) -> str:
    return "its `value`" if item is None else str(item) if isinstance(item, float) else show(item)


def range_text(ends: Sequence[Size | None]) -> str:
    return "..".join("" if end is None else show(end) for end in ends)


def dims_at(model: TracedModel, point: Mapping[str, int]) -> dict[str, int]:
    """Of a solver's point, the free dims."""
    return {dim.name: point.get(dim.name, dim.low) for dim in model.graph.dims}
