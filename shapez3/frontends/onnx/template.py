"""A first contract for a model, for its user to edit."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from shapez3.contract.contract import Contract
from shapez3.contract.overrides import Overrides, Setting
from shapez3.dialects.onnx.proto import Declared
from shapez3.frontends.onnx.body import OnnxBody
from shapez3.frontends.onnx.model_inputs import FileInputs


@dataclass(slots=True)
class Draft:
    """What has been found out about a model, as a contract writes it."""

    dims: dict[str, str]  # the free ones
    ties: Mapping[str, int | str] = field(default_factory=dict)  # what each of the others must equal
    assume: Sequence[str] = ()
    shapes: Mapping[str, list[str]] = field(default_factory=dict)  # of inputs, where not as in the file
    values: Mapping[str, str] = field(default_factory=dict)
    remark: str | None = None


def first_contract(contract: Contract, model_path: str, overrides: Overrides, draft: Draft) -> str:
    assert isinstance(contract.body, OnnxBody)
    model = contract.body.model
    lines = [f"model: {_scalar(model_path)}  # relative to this file"]
    lines += [f"runtime: {overrides.runtime}"] if overrides.runtime else []
    if dims := list(_dims(contract, _by_name(overrides.dims), draft)):
        lines += ["", "dims:  # narrow each range, as in 1..512; start it at 0 where the axis may be empty", *dims]
    for key, texts in (("assume", (*overrides.assume, *draft.assume)), ("assert", overrides.asserts)):
        lines += ["", f"{key}:", *(f"  - {_expression(text)}" for text in texts)] if texts else []
    shapes = (
        _bracketed(FileInputs(model.inputs, model.file).shapes) | _by_name(overrides.inputs) | _bracketed(draft.shapes)
    )
    values = {**draft.values, **_by_name(overrides.values)}
    declared = [*model.inputs, *(each for each in model.defaulted if each.name in shapes | values)]
    inputs = [_input(each, shapes.get(each.name), values.get(each.name)) for each in declared]
    lines += ["", "inputs:" if shapes or values else "# inputs:", *inputs] if inputs else []
    return "\n".join([*lines, "", f"# {draft.remark}"] if draft.remark else lines)


def _bracketed(shapes: Mapping[str, list[str]]) -> dict[str, str]:
    return {name: f"[{', '.join(sizes)}]" for name, sizes in shapes.items()}


def _by_name(settings: Sequence[Setting]) -> dict[str, str]:
    return {name.strip(): str(value).strip() for name, value in settings}


def _dims(contract: Contract, given: Mapping[str, str], draft: Draft) -> Iterator[str]:
    identifiers = {old: new for new, old in contract.names.items()}
    dims: dict[str, int | str] = {name: sizes for name, sizes in draft.dims.items() if name not in draft.ties}
    dims |= draft.ties
    dims |= {new: sizes for name, sizes in given.items() if (new := identifiers.get(name, name)) not in dims}
    for name, sizes in dims.items():
        notes = ["the graph needs this"] * (name in draft.ties)
        notes += [f"{json.dumps(contract.names[name])} in the model"] if name in contract.names else []
        yield f"  {name}: {sizes}" + (f"  # {'; '.join(notes)}" if notes else "")


def _input(declared: Declared, shape: str | None, values: str | None) -> str:
    key = _scalar(declared.name)
    if declared.dtype is None:
        return f"  # {key} is not a tensor"
    if shape is None and values is None:
        return f"  # {key}: [batch, 3]  # the model declares no shape: give one"
    if shape and shape.startswith("{"):
        return f"  {key}: {shape}"
    shape = shape if shape is None or re.fullmatch(r"\[[\w ,+*/-]*\]", shape) else _quoted(shape)
    if values:
        content = f"{'values' if '..' in values else 'value'}: {_quoted(values) if ',' in values else values}"
        return f"  {key}: {{{f'shape: {shape}, ' if shape else ''}{content}}}"
    if not declared.dtype.is_integer:
        return f"  {key}: {shape}"
    advice = "`values: LOW..HIGH` if it holds indices" if shape != "[]" else "`value: N` if it steers the graph"
    return f"  {key}: {{shape: {shape}}}  # {declared.dtype}: add {advice}"


def _expression(text: str) -> str:
    return text if re.fullmatch(r"[\w(][\w ()\[\],+*/%<>=!-]*", text) else _quoted(text)


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"[\w./][\w./-]*", text) else _quoted(text)


def _quoted(text: str) -> str:
    """YAML has Python's escapes."""
    written = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in written)
