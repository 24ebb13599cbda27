"""What the analyses return: plain, frozen data, with every size already printed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from shapez3.symbolic.compiling import PortableTest
from shapez3.trace.costs import MEASURES
from shapez3.trace.diagnostics import Location, Notice
from shapez3.trace.program import FixStyle
from shapez3.trace.trials import RealCall

Verdict = Literal["proved", "refuted", "unknown"]
PrintedSize = int | str | None  # an integer, an expression over the free dims, or None where data decides it


class Reportable:
    """Prints as its report, in a failed assertion and a notebook too."""

    __slots__ = ()

    def __repr__(self) -> str:
        from shapez3.results.text import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from shapez3.results.notebook import as_html

        return as_html(self)


@dataclass(frozen=True, slots=True)
class TensorShape:
    shape: tuple[PrintedSize, ...] | None  # None where even the rank varies, or is not known
    dtype: str | None
    text: str  # for people: `[batch, n?]`


@dataclass(frozen=True, slots=True)
class Step:
    node: str
    op: str
    size: int  # after the node, at the counterexample
    location: Location | None = None  # of a node that has no name in the source


@dataclass(frozen=True, slots=True)
class Lineage:
    """Where one size came from: the node that brought it in, then each that changed it."""

    axis: int
    formula: str
    steps: tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Operand:
    """An input of the node that fails."""

    name: str
    shape: tuple[PrintedSize, ...]  # at the counterexample
    formula: tuple[str, ...] | None  # at every size; None if it is not known
    dtype: str
    lineages: tuple[Lineage, ...] = ()  # of its sizes that clash


@dataclass(frozen=True, slots=True)
class Finding:
    """A way to fail, with its counterexample; or, with none, something that could not be decided."""

    code: str
    node: str | None
    op: str | None
    message: str
    location: Location | None = None
    counterexample: Mapping[str, int] | None = None
    operands: tuple[Operand, ...] = ()
    data: tuple[str, ...] = ()  # what the data must be like for it to fail
    hint: str | None = None
    origin: str | None = None  # the module and source line that an exporter recorded
    calls: tuple[Location, ...] = ()  # that led to its location, the innermost first


@dataclass(frozen=True, slots=True)
class Fix:
    """Changes to the allowed sizes under which the graph is proved."""

    dims: Mapping[str, str]  # new declarations, as a spec writes them
    assume: tuple[str, ...]
    inputs: Mapping[str, str] = field(default_factory=dict)  # new shapes, where one name stood for sizes that differ


@dataclass(frozen=True, slots=True)
class Advice:
    """What `check` can say cheaply about the sizes that do work."""

    condition: str
    exact: bool  # if not, the condition is only sufficient
    fix: Fix | None = None
    below: Mapping[str, int] | None = None  # the valid sizes nearest to pinned ones
    above: Mapping[str, int] | None = None
    multiples: Mapping[str, int] = field(default_factory=dict)  # padding these dims to these multiples would do
    example: Mapping[str, int] | None = None  # the smallest valid sizes, where the condition does not show them
    necessary: str = "True"  # where it is not exact: elsewhere the graph certainly fails
    data: tuple[str, ...] = ()  # where no size is valid, but only for some data: what that data decides


@dataclass(frozen=True, slots=True)
class Audit:
    confirmed: int  # the steps that Z3 proved again
    unfinished: tuple[str, ...]  # those that it could not decide
    calls: int = 0  # of the model itself, at valid sizes
    ops: int = 0  # whose real results in those calls are as their rules say


@dataclass(frozen=True, slots=True, repr=False)
class CheckResult(Reportable):
    file: str
    verdict: Verdict
    counterexample: Mapping[str, int] | None = None
    minimal: bool = False
    findings: tuple[Finding, ...] = ()
    warnings: tuple[Notice, ...] = ()
    unchecked_indices: tuple[str, ...] = ()
    outputs: Mapping[str, TensorShape] = field(default_factory=dict)
    domain: tuple[str, ...] = ()  # the sizes that the verdict is about: `batch in 1..64`, then the assumptions
    nodes: int = 0
    seconds: float = 0.0
    advice: Advice | None = None
    trusted_ops: tuple[str, ...] = ()  # the user's own ops, whose rules the verdict takes as given
    ties: Mapping[str, int | str] = field(default_factory=dict)  # what a model's dims must equal, if some are tied
    names: Mapping[str, str] = field(default_factory=dict)  # a model's own name for each dim that was given another
    audit: Audit | None = None
    provisos: tuple[str, ...] = ()  # what a proof needs of the data: `ids is in 0..999`
    horizon: tuple[str, ...] = ()  # the limits in `domain` that were put on open dims: `n <= 2147483647`
    omitted: int = 0  # further findings that are not listed
    confirmed: RealCall | None = None  # a run of the model itself that fails at the counterexample
    fix_style: FixStyle = "yaml"


@dataclass(frozen=True, slots=True)
class LineResult:
    shapes: tuple[TensorShape, ...]
    modules: tuple[str, ...]  # the submodules whose work gives these shapes; "" is the model itself


@dataclass(frozen=True, slots=True)
class SourceLine:
    file: str
    line: int
    text: str
    results: tuple[LineResult, ...]  # several if they differ between layers or branches


@dataclass(frozen=True, slots=True, repr=False)
class ShapesResult(Reportable):
    file: str
    tensors: Mapping[str, TensorShape]
    exact: bool  # whether every tensor's shape is known, sizes that data decides aside
    any_valid: bool  # False if it is proved that no allowed value is valid
    findings: tuple[Finding, ...] = ()  # why it is not exact, or why nothing is valid
    warnings: tuple[Notice, ...] = ()
    unknowns: Mapping[str, str] = field(default_factory=dict)  # `n?`: what it is, and its range
    names: Mapping[str, str] = field(default_factory=dict)
    horizon: tuple[str, ...] = ()
    lines: tuple[SourceLine, ...] = ()  # of a model whose tensors have no names


@dataclass(frozen=True, slots=True)
class Extent:
    """The valid values of one dim are among `min, min + step, ...` up to `max`, and no tighter such series has them."""

    min: int
    max: int | None  # None if there is no greatest
    step: int
    values: tuple[int, ...] | None = None  # all of them, when they are few


@dataclass(frozen=True, slots=True)
class Clause:
    """One part of a condition, and the node that fails without it."""

    condition: str
    node: str | None = None
    op: str | None = None
    location: Location | None = None


@dataclass(frozen=True, slots=True, repr=False)
class BoundsResult(Reportable):
    file: str
    condition: str  # among the allowed values, the graph is valid where this holds
    exact: bool  # and only there
    necessary: str = "True"  # where it is not exact: elsewhere the graph certainly fails
    any_valid: bool = True  # False if it is proved that no allowed value is valid
    dims: Mapping[str, Extent] = field(default_factory=dict)  # over the condition; empty if nothing satisfies it
    tight: bool = True  # False if the solver could not narrow some dim, which then has its declared range
    box: bool = False  # whether every combination of the declared values within `dims` is allowed and valid
    clauses: tuple[Clause, ...] = ()
    fix: Fix | None = None
    findings: tuple[Finding, ...] = ()  # why it is not exact, or why nothing is valid
    warnings: tuple[Notice, ...] = ()
    domain: tuple[str, ...] = ()
    test: PortableTest | None = field(default=None, repr=False, compare=False)
    horizon: tuple[str, ...] = ()
    fix_style: FixStyle = "yaml"
    assumed: tuple[str, ...] = ()  # the assumptions that rule out some of those combinations, over the free dims

    def allows(self, /, **sizes: int) -> bool:
        """Whether these values of the dims are allowed, and proved valid."""
        return self.test is not None and self.test(sizes)


def _plain_state(result: BoundsResult) -> dict[str, Any]:
    return asdict(result) | {"test": result.test and vars(result.test)}


def _restore(result: BoundsResult, state: dict[str, Any]) -> None:
    """Fields that were added after it was saved take their defaults."""
    BoundsResult.__init__(result, **{name: _rebuilt(name, value) for name, value in state.items()})


def _rebuilt(name: str, value: Any) -> Any:
    """The value of a field, from its plain form."""

    def record(kind: type, plain: dict[str, Any]) -> Any:
        return kind(**{name: _rebuilt(name, value) for name, value in plain.items()})

    if value is None:
        return None
    if name == "test":
        test = PortableTest.__new__(PortableTest)
        vars(test).update(value)
        return test
    if name == "fix":
        return Fix(**value)
    if name == "location":
        return Location(**value)
    if name == "dims":
        return {dim: Extent(**each) for dim, each in value.items()}
    return tuple(record(_LISTED[name], each) for each in value) if name in _LISTED else value


_LISTED = {
    "clauses": Clause, "findings": Finding, "warnings": Notice,
    "operands": Operand, "lineages": Lineage, "steps": Step, "calls": Location,
}  # fmt: skip

# A pickle holds plain data and the public name alone, so that it opens whatever moves inside the package.
BoundsResult.__module__ = "shapez3"
BoundsResult.__getstate__, BoundsResult.__setstate__ = _plain_state, _restore  # type: ignore[attr-defined, assignment, method-assign]


@dataclass(frozen=True, slots=True)
class Figure:
    """One cost, and its worst over the valid sizes."""

    formula: str | None  # over the free dims; None where data decides it
    text: str  # for people: with `n?` for what data decides
    max: int | None  # None if there is no limit; or, with the kind "at most", if none is known
    at: Mapping[str, int] | None
    kind: Literal["exact", "at most", "at least"]  # the last leaves out ops whose cost is not known
    formula_is_bound: bool = False  # it counts what is not held at every size, so the cost may be less


@dataclass(frozen=True, slots=True)
class Share:
    name: str  # of a node, an op, a block or a submodule
    flops: int | None  # None if it is not known
    bytes_moved: int
    parameters: int | None = None  # of a submodule


@dataclass(frozen=True, slots=True)
class Peak:
    node: str
    parameter_bytes: int
    alive: tuple[tuple[str, int], ...]  # each other tensor with its bytes, largest first


@dataclass(frozen=True, slots=True, repr=False)
class CostResult(Reportable):
    """The four figures are None if no size is valid, or if time ran out."""

    file: str
    flops: Figure | None = None
    bytes_moved: Figure | None = None
    parameters: Figure | None = None
    peak_bytes: Figure | None = None
    any_valid: bool = True
    peak: Peak | None = None
    shares: tuple[Share, ...] = ()  # heaviest first; but submodules in the model's order, each before its parts
    shares_at: Mapping[str, int] | None = None
    unknowns: Mapping[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    warnings: tuple[Notice, ...] = ()
    domain: tuple[str, ...] = ()

    @property
    def figures(self) -> dict[str, Figure]:
        return {measure: figure for measure in MEASURES if (figure := getattr(self, measure))}

    @property
    def exact(self) -> bool:
        return bool(self.figures) and all(figure.kind == "exact" for figure in self.figures.values())


@dataclass(frozen=True, slots=True, repr=False)
class SmtResult(Reportable):
    file: str
    script: str | None  # None if time ran out
    findings: tuple[Finding, ...] = ()
    warnings: tuple[Notice, ...] = ()
