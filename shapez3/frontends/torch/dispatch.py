"""Takes each op that the model calls to its rule."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from shapez3.control.speculation import speculate
from shapez3.dialects.aten.table import Rule, apply, find_rule
from shapez3.dialects.registry import ArgumentError, Fraction, Pieces
from shapez3.frontends.torch import autograd, internals, real
from shapez3.frontends.torch.context import Fault, OpError, OpIndexError, current_call, entry, unsupported
from shapez3.frontends.torch.custom_ops import rule_for
from shapez3.frontends.torch.frames import Stack
from shapez3.frontends.torch.internals import Operator, Schema
from shapez3.frontends.torch.labels import label_operands
from shapez3.frontends.torch.numbers import is_symbolic, plain_int, unwrapped, wrapped
from shapez3.frontends.torch.sequences import SymbolicList, SymbolicSequence
from shapez3.frontends.torch.tensors import DTYPES, SymbolicTensor
from shapez3.symbolic import Cond, Expr, all_of, implies, negate
from shapez3.symbolic.terms import TooComplexError
from shapez3.trace.diagnostics import InputError
from shapez3.trace.record import Obligation
from shapez3.trace.storage import Alias, Choice
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import branch
from shapez3.trace.walk import DeadPath, Unsupported, current

_aten = torch.ops.aten
_MOST_REAL, _MOST_REAL_IN_REPLAY = 2**18, 2**12  # elements of a tensor that is made for real
_FEW_PIECES = 1024
_PLACEMENT = ("device", "layout", "pin_memory", "non_blocking", "generator")  # arguments that no rule needs
_NEVER_REAL = ("empty", "new_empty", "batch_norm", "instance_norm", "native_batch_norm")  # they read or write unseen
_PRODUCTS = (  # how the names of the ops begin whose FLOPs are most of a model's
    "mm", "bmm", "addmm", "addbmm", "baddbmm", "matmul", "linalg_matmul", "linear", "bilinear", "einsum", "tensordot",
    "inner", "conv", "scaled_dot_product",
)  # fmt: skip
_MEMORY_FORMATS = {
    torch.contiguous_format: "contiguous",
    torch.preserve_format: "preserve",
    torch.channels_last: "channels_last",
    torch.channels_last_3d: "channels_last_3d",
}
# Kernels raise an IndexError for some of these and a RuntimeError for others.
_UNCLEAR_CODES = ("index", "axis", "rank", "dtype", "argument", "empty", "slice", "index-shape", "target")
_LOOKUPS = ("getitem", "setitem", "select", "embedding")  # but these raise the first for an index


def _format_of(arguments: Sequence[Any], keywords: dict[str, Any]) -> torch.memory_format:
    return keywords.get("memory_format", arguments[0] if arguments else torch.contiguous_format)  # type: ignore[no-any-return]


# What C++ asks of a tensor that has no sizes of its own.
_QUERIES: dict[str, Callable[..., Any]] = {
    "dim": lambda x: x.dim(),
    "sym_size": lambda x, *axis: x.size(*axis) if axis else list(x.shape),
    "size": lambda x, *axis: int(x.size(*axis)) if axis else [plain_int(each) for each in x.stands_for.shape],
    "sym_numel": lambda x: x.numel(),
    "numel": lambda x: plain_int(x.stands_for.numel),
    "sym_stride": lambda x, *axis: x.stride(*axis) if axis else list(x.stride()),
    "stride": lambda x, *axis: int(x.stride(*axis)) if axis else [int(each) for each in x.stride()],
    "is_contiguous": lambda x, *more, **named: x.is_contiguous(_format_of(more, named)),
    "sym_is_contiguous": lambda x, *more, **named: x.is_contiguous(_format_of(more, named)),
    "_local_scalar_dense": lambda x: x.item(),
    "item": lambda x: x.item(),
    "is_nonzero": bool,
}


class Mode(internals.DispatchMode):  # type: ignore[no-untyped-call]
    def __torch_dispatch__(self, operator: Operator, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        return dispatch(self, operator, arguments, keywords or {})


@entry
def dispatch(mode: Mode, operator: Operator, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    call, schema = current_call(), internals.schema_of(operator)
    if call.tokens:
        arguments, keywords = _exchanged(arguments), dict(zip(keywords, _exchanged(list(keywords.values()))))
        if call.tokens:
            unsupported("a size is passed to a function of PyTorch's that needs a plain number")
    leaves = list(leaves_of((*arguments, *keywords.values())))
    tensors = [each for each in leaves if isinstance(each, torch.Tensor)]
    if schema.namespace == "profiler" or _runs_for_real(schema, arguments, keywords, leaves, tensors):
        return _run_for_real(operator, schema, arguments, keywords, tensors)
    if schema.name in _QUERIES and schema.namespace == "aten":
        return _QUERIES[schema.name](real.as_symbolic(arguments[0]), *arguments[1:], **keywords)
    result = _by_rule(schema, arguments, keywords, tensors)
    if result is not NotImplemented:
        return result
    if composite := internals.composite_of(operator):
        return _by_composition(mode, schema, partial(composite, *arguments, **keywords))
    name = schema.name if schema.namespace == "aten" else f"{schema.namespace}::{schema.name}"
    hint = f'declare it under `ops:`, or register a rule with `@op("{name}")`' if "::" in name else None
    raise Unsupported(f"there is no rule for `{name}`", hint, call.node(name))


def leaves_of(values: Sequence[Any]) -> Any:
    for value in values:
        if type(value) in (list, tuple):
            yield from leaves_of(value)
        else:
            yield value


def _exchanged(values: Sequence[Any]) -> list[Any]:
    tokens = current_call().tokens
    return [
        _exchanged(each)
        if type(each) in (list, tuple)
        else wrapped(tokens.pop(each, each))
        if type(each) in (int, float)
        else each
        for each in values
    ]


def _runs_for_real(
    schema: Schema, arguments: Sequence[Any], keywords: dict[str, Any], leaves: list[Any], tensors: list[torch.Tensor]
) -> bool:
    if not all(map(real.is_constant, tensors)) or any(map(is_symbolic, leaves)):
        return False
    if schema.name in ("detach_", "lift_fresh"):
        return True
    if schema.is_random or schema.name.startswith(_NEVER_REAL) or str(keywords.get("device")) == "meta":
        return False
    named = dict(zip(schema.arguments, arguments)) | keywords
    written = leaves_of([named.get(schema.arguments[n]) for n in schema.written])
    if not all(real.may_change(each) for each in written if each is not None):
        return False
    most = _MOST_REAL_IN_REPLAY if current().graph.is_replay else _MOST_REAL
    sizes = named.get("size") or named.get("repeats") or [named.get("end") if schema.name == "arange" else 1]
    return not isinstance(sizes, (list, tuple)) or math.prod(abs(each) for each in sizes) <= most


def _run_for_real(
    operator: Operator, schema: Schema, arguments: Sequence[Any], keywords: dict[str, Any], tensors: list[torch.Tensor]
) -> Any:
    if "device" in keywords:
        keywords["device"] = torch.device("cpu")
    try:
        result = operator(*arguments, **keywords)
    except Exception:
        # The rule says better what is wrong. Should it find nothing, the kernel's own error stands.
        if not _may_be_caught(current_call().stack()) and find_rule(schema.name, schema.overload):
            with speculate() as attempt:
                try:
                    _by_rule(schema, arguments, keywords, tensors)
                except DeadPath:
                    attempt.keep()
                    raise
                except Unsupported:
                    current_call().signal = None
        raise
    real.note_made(result, () if schema.name == "lift_fresh" else tensors)
    if schema.name.startswith(_PRODUCTS) and not schema.written:
        _record_cost(schema, arguments, keywords, tensors)
    return result


def _record_cost(
    schema: Schema, arguments: Sequence[Any], keywords: dict[str, Any], tensors: list[torch.Tensor]
) -> None:
    """A product of constants has run for real, but `cost` needs a node for it."""
    obligations = current().path.obligations
    count = len(obligations)
    with speculate() as attempt:
        try:
            _by_rule(schema, arguments, keywords, tensors)
        except (DeadPath, Unsupported):
            current_call().signal = None
        else:
            if len(obligations) == count:
                attempt.keep()


def _by_composition(mode: Mode, schema: Schema, composite: Callable[[], Any]) -> Any:
    call = current_call()
    call.depth += 1
    try:
        with mode:
            return composite()
    except (RuntimeError, TypeError) as error:
        if call.signal is None and any(
            word in str(error) for word in ("symbolic", "SymInt", "storage", "data pointer")
        ):
            raise Unsupported(f"there is no rule for `{schema.name}`", None, call.node(schema.name)) from None
        raise
    finally:
        call.depth -= 1


def converted(value: Any) -> Any:
    """An argument as a rule takes it."""
    kind = type(value)
    if kind in (int, bool, float, str) or value is None:
        return value
    if isinstance(value, torch.Tensor):
        return real.value_of(value)
    if kind is SymbolicList:
        return value.tensors
    if kind is slice:
        return slice(*map(converted, (value.start, value.stop, value.step)))
    if isinstance(value, (list, tuple)):
        return tuple(map(converted, value))
    if is_symbolic(value):
        number = unwrapped(value)
        if isinstance(number, Cond):
            return branch(number)
        return number if isinstance(number, (int, float, Expr)) else Fraction(real=number)
    if kind is torch.dtype:
        return DTYPES.get(value) or unsupported(f"{value} is not followed")
    return _MEMORY_FORMATS.get(value, value) if kind is torch.memory_format else value


def _by_rule(schema: Schema, arguments: Sequence[Any], keywords: dict[str, Any], tensors: list[torch.Tensor]) -> Any:
    """`NotImplemented` if no rule takes the call."""
    call = current_call()
    if schema.namespace != "aten":
        rule, name = rule_for(schema, call.declared_ops), f"{schema.namespace}::{schema.name}"
    else:
        rule, name = find_rule(schema.name, schema.overload), schema.name
    if rule is None:
        return NotImplemented
    if keywords.get("layout", torch.strided) not in (None, torch.strided):
        unsupported("sparse tensors are not followed")
    targets = [keywords[each] for each in schema.outs] if schema.outs else [arguments[0]] if rule.is_in_place else []
    given = [None if name in _PLACEMENT else each for name, each in zip(schema.arguments, arguments)]
    named = {key: each for key, each in keywords.items() if key not in _PLACEMENT and key not in schema.outs}
    if name == "scaled_dot_product_attention":  # `sdpa_kernel` sets these for the CPU too
        if not torch.backends.cuda.math_sdp_enabled():  # type: ignore[no-untyped-call]
            unsupported("attention is limited to fused kernels, and whether one takes this call is not followed")
        named["may_fuse"] = torch.backends.cuda.flash_sdp_enabled()  # type: ignore[no-untyped-call]
    return call_rule(name, rule, given, named, tensors, targets, has_outs=bool(schema.outs))


@entry
def call_rule(
    name: str,
    rule: Rule,
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    tensors: list[torch.Tensor],
    targets: Sequence[torch.Tensor] = (),
    *,
    has_outs: bool = False,
) -> Any:
    """Run a rule as a node, on the model's own values. The results go into the `targets`, if there are any."""
    call = current_call()
    stack = call.stack()
    values, named = list(map(converted, arguments)), {key: converted(each) for key, each in keywords.items()}
    is_recorded = rule.has_gradient and autograd.is_recording(tensors)

    def check_autograd() -> None:
        if is_recorded:
            autograd.require_usable(tensors)
            for target in targets:
                autograd.require_changeable(target, has_outs)

    def run() -> Any:
        outs = [real.value_of(each) for each in targets] if has_outs else []
        node, obligations = call.node(name, stack), current().path.obligations
        count = len(obligations)
        try:
            return apply(rule, node, values, named, outs, check_autograd)
        except Unsupported as stop:
            stop.node = stop.node or node
            raise
        except (TooComplexError, InputError):
            raise
        except ArgumentError as error:
            raise Unsupported(f"the rule for `{name}` does not take this call: {error}", error.hint, node) from None
        except Exception as error:
            if not _binds(rule.function, values, named):
                return NotImplemented
            raise Fault(error) from None
        finally:
            if len(obligations) > count:
                label_operands(obligations[-1].node, tensors)

    result = _as_exception(run, stack) if _may_be_caught(stack) else run()
    if result is NotImplemented:
        return result
    if targets:
        return _stored(targets, result, is_recorded)
    if isinstance(result, Pieces):
        return _pieces(result, tensors[0], name)
    return _given(
        result, rule, tensors, is_recorded, is_one_of_several=isinstance(result, (list, tuple)) and "unsafe" not in name
    )


def _binds(function: Callable[..., Any], arguments: Sequence[Any], keywords: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


def _stored(targets: Sequence[torch.Tensor], result: Any, is_recorded: bool) -> Any:
    """Some ops in place give their target another shape."""
    for target, value in zip(targets, result if isinstance(result, (list, tuple)) else [result]):
        if value is not None:
            if not isinstance(target, SymbolicTensor):
                unsupported("the shape of a tensor that the call did not make is changed in place")
            if isinstance(target.stands_for.view, Choice):
                unsupported("the shape of a tensor that is one of two, as the branches have it, is changed in place")
            target.stands_for = value
        autograd.note_change(target, is_recorded)
    return targets[0] if len(targets) == 1 else tuple(targets)


def _given(result: Any, rule: Rule, tensors: list[torch.Tensor], is_recorded: bool, is_one_of_several: bool) -> Any:
    """What the model's code gets for a rule's result."""
    if isinstance(result, (list, tuple)):
        return type(result)(_given(each, rule, tensors, is_recorded, is_one_of_several) for each in result)
    if not isinstance(result, Tensor):
        return branch(result) if isinstance(result, Cond) else wrapped(result)
    if isinstance(result.view, Alias) and rule.may_return_self and result.view.source is real.value_of(tensors[0]):
        return tensors[0]
    if result.view and rule.has_gradient:
        return SymbolicTensor.of(result, autograd.of_view(tensors[0], is_one_of_several))
    requires_grad = is_recorded and not result.dtype.is_discrete
    return SymbolicTensor.of(result, autograd.of_result(requires_grad))


def _pieces(pieces: Pieces, source: torch.Tensor, name: str) -> Any:
    """Results whose number depends on the dims. Each is a node of its own, made when it is asked for."""
    rule = Rule(lambda x, place: pieces.piece(place), moves="result", is_view=True)

    def piece(place: Any) -> Any:
        result = call_rule(name, rule, [source, place], {}, [source])
        result.autograd = autograd.of_view(source, is_one_of_several="unsafe" not in name)
        return result

    call = current_call()
    if call.depth or call.pieces is None:
        return [piece(n) for n in range(plain_int(pieces.count))]
    call.pieces.append(SymbolicSequence(pieces.count, piece))
    return []


def _may_be_caught(stack: Stack) -> bool:
    return any(issubclass(kind, clause) for clause in stack.caught for kind in (NotImplementedError, IndexError))


def _as_exception(run: Callable[[], Any], stack: Stack) -> Any:
    """Inside a `try`, where an op fails is a branch of its own, on which it raises."""
    walk = current()
    start = len(walk.path.obligations)
    with speculate() as attempt:
        try:
            result = run()
        except DeadPath:
            result = None
        recorded = walk.path.obligations[start:]
        passes = all_of(implies(each.path_condition, each.holds) for each in recorded)
        if not recorded or any(each.reason for each in recorded) or walk.graph.data_symbols_in(passes):
            attempt.keep()  # where it fails is not known, so a proof must show that it never does
            reason = "whether the op fails here, and the `except` clause runs, is not known"
            doubts = [replace(each, fails=False, reason=each.reason or reason) for each in recorded]
            walk.path.obligations[start:] = doubts
            if result is None and recorded:
                raise Unsupported(reason, None, recorded[-1].node)
            return result
    if branch(passes):
        return run()
    raise _error_for([each for each in recorded if each.fails is not False], stack)


def _error_for(failed: Sequence[Obligation], stack: Stack) -> Exception:
    first = next((each for each in failed[:-1] if branch(each.path_condition & negate(each.holds))), failed[-1])
    catches = [any(issubclass(kind, clause) for clause in stack.caught) for kind in (RuntimeError, IndexError)]
    is_clear = first.code not in _UNCLEAR_CODES or (first.code == "index" and first.node.op in _LOOKUPS)
    if not is_clear and not all(catches):
        raise Unsupported(
            "the op can fail here, and whether the `except` clause catches that is not known", None, first.node
        )
    error = (OpIndexError if first.code in ("index", "axis") else OpError)(first.template.replace("{}", "?"))
    error.obligations = (first,)
    return error
