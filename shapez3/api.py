"""The Python API. Each function returns what the command of its name prints."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from operator import index
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from shapez3.analysis.bounds import bounds as bounds_of
from shapez3.analysis.check import check as check_of
from shapez3.analysis.cost import Grouping
from shapez3.analysis.cost import cost as cost_of
from shapez3.analysis.shapes import shapes as shapes_of
from shapez3.batch import Question, Result, answers
from shapez3.contract.overrides import Overrides
from shapez3.dialects.registry import Sizes
from shapez3.dialects.user_ops import op
from shapez3.dialects.user_rules import require
from shapez3.discovery import Search
from shapez3.load import Loadable
from shapez3.results.data import BoundsResult, CheckResult, CostResult, ShapesResult
from shapez3.results.problem import Problem
from shapez3.symbolic import Size
from shapez3.trace.diagnostics import InputError
from shapez3.trace.dtypes import DType
from shapez3.trace.program import Program, Runtime
from shapez3.trace.tensor import Tensor

if TYPE_CHECKING:
    from shapez3.deployment.results import DiffResult, EmitResult, Kind

__all__ = [
    "BoundsResult",
    "CheckResult",
    "CostResult",
    "DType",
    "InputError",
    "Problem",
    "ShapesResult",
    "Size",
    "Sizes",
    "Tensor",
    "bounds",
    "check",
    "check_many",
    "cost",
    "diff",
    "emit",
    "op",
    "require",
    "shapes",
]


class Options(TypedDict, total=False):
    """The command line's options."""

    dims: Mapping[str, int | str | Mapping[str, Any]]  # {"seq": "1..512", "batch": 8}
    assume: Sequence[str]
    asserts: Sequence[str]
    inputs: Mapping[str, str | Sequence[int | str] | Mapping[str, Any]]  # {"images": ["batch", 3, "H", "W"]}
    ignore: Sequence[str]
    values: Mapping[str, int | float | str | Sequence[int]]  # {"sr": 16000, "ids": "0..999"}
    runtime: Runtime
    timeout: float | None  # seconds
    args: Mapping[str, Any]  # to build a PyTorch model: {"width": 8}
    constants: Mapping[str, Any]  # the arguments of its `forward` that are no tensors: {"causal": True}
    training: bool | None
    run_code: bool  # lets a contract name Python


def check(source: Loadable, *, audit: bool = False, **options: Unpack[Options]) -> CheckResult:
    """Prove a graph valid for every allowed size, or find the smallest that fails.

    `source` is a path, `net.py:Net`, a mapping with a spec's structure, an `onnx.ModelProto`, a PyTorch module, what
    builds one, or a function of tensors. Bad input raises `InputError`.
    """
    return _question(partial(check_of, audit=audit), options).ask(source)


def shapes(source: Loadable, **options: Unpack[Options]) -> ShapesResult:
    """The shape of every tensor, as expressions over the dims."""
    return _question(shapes_of, options).ask(source)


def bounds(source: Loadable, **options: Unpack[Options]) -> BoundsResult:
    """For exactly which sizes the graph is valid. The result's `allows(seq=600)` answers for given ones."""
    return _question(bounds_of, options).ask(source)


def cost(source: Loadable, *, by: Grouping | None = None, **options: Unpack[Options]) -> CostResult:
    """FLOPs, bytes moved, parameters and peak memory, as formulas and at their worst."""
    if by not in (None, "node", "op", "block", "module"):
        raise ValueError(f"`by` is 'node', 'op', 'block' or 'module', not {by!r}")
    return _question(partial(cost_of, by=by), options).ask(source)


def emit(
    kind: Kind, source: Loadable, *, opt: Mapping[str, int] | None = None, **options: Unpack[Options]
) -> EmitResult:
    """Write `guard`, `tensorrt`, `triton`, `torch-export` or `repro`. The result's `text` is None unless it is proved.

    `opt` has the sizes that TensorRT tunes for.
    """
    from shapez3.deployment.emit import KINDS
    from shapez3.deployment.emit import emit as emit_of

    if kind not in KINDS:
        raise ValueError(f"`kind` is one of {', '.join(KINDS)}, not {kind!r}")
    optimum = {name: index(size) for name, size in (opt or {}).items()}
    return _question(partial(emit_of, kind=kind, optimum=optimum), options).ask(source)


def diff(old: Loadable, new: Loadable, **options: Unpack[Options]) -> DiffResult:
    """Whether `new` accepts all the sizes that `old` does, and gives outputs of the same shapes and dtypes."""
    from shapez3.deployment.diff import diff as diff_of

    return diff_of(old, new, _overrides(options), options.get("timeout"))


def check_many(
    sources: Iterable[Loadable],
    executor: Executor | None = None,
    *,
    audit: bool = False,
    exclude: Sequence[str] = (),
    **options: Unpack[Options],
) -> list[CheckResult | Problem]:
    """Check files, folders, mappings and models, in order. One that gets no answer gives a `Problem`.

    `exclude` holds glob patterns of files and folders to leave out.
    """
    question = _question(partial(check_of, audit=audit), options)
    listed: Iterable[Any] = [sources] if isinstance(sources, (str, PathLike, Mapping)) or callable(sources) else sources
    search = Search([exclude] if isinstance(exclude, str) else exclude)
    return list(answers(question, search.among(listed), executor))


def _question(analysis: Callable[[Program, float | None], Result], options: Options) -> Question[Result]:
    return Question(analysis, _overrides(options), options.get("timeout"))


def _overrides(options: Options) -> Overrides:
    if strangers := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unknown option `{min(strangers)}`; there are {', '.join(Options.__annotations__)}")
    dims, inputs, values = (
        [(name, _plain(value)) for name, value in table.items()]
        for table in (options.get("dims") or {}, options.get("inputs") or {}, options.get("values") or {})
    )
    assume, asserts, ignore = (
        (texts,) if isinstance(texts, str) else tuple(texts or ())
        for texts in (options.get("assume"), options.get("asserts"), options.get("ignore"))
    )
    args, constants = (list((table or {}).items()) for table in (options.get("args"), options.get("constants")))
    return Overrides(
        dims,
        assume,
        asserts,
        inputs,
        ignore,
        values,
        options.get("runtime"),
        args,
        constants,
        options.get("training"),
        bool(options.get("run_code")),
    )


def _plain(value: object) -> object:
    """A copy that can be pickled, whatever kind of mapping the caller gave."""
    return {key: _plain(each) for key, each in value.items()} if isinstance(value, Mapping) else value
