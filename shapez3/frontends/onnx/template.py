"""A first contract for a model, for its user to edit."""

from __future__ import annotations

import re

from shapez3.contract.contract import Contract
from shapez3.contract.overrides import Overrides
from shapez3.contract.template import Draft, bracketed, by_name, dims_and_claims, quoted, scalar
from shapez3.dialects.onnx.proto import Declared
from shapez3.frontends.onnx.body import OnnxBody
from shapez3.frontends.onnx.model_inputs import FileInputs


def first_contract(contract: Contract, model_path: str, overrides: Overrides, draft: Draft) -> str:
    assert isinstance(contract.body, OnnxBody)
    model = contract.body.model
    lines = [f"model: {scalar(model_path)}  # relative to this file"]
    lines += [f"runtime: {overrides.runtime}"] if overrides.runtime else []
    lines += dims_and_claims(contract, overrides, draft)
    shapes = (
        bracketed(FileInputs(model.inputs, model.file).shapes) | by_name(overrides.inputs) | bracketed(draft.shapes)
    )
    values = {**draft.values, **by_name(overrides.values)}
    declared = [*model.inputs, *(each for each in model.defaulted if each.name in shapes | values)]
    inputs = [_input(each, shapes.get(each.name), values.get(each.name)) for each in declared]
    lines += ["", "inputs:" if shapes or values else "# inputs:", *inputs] if inputs else []
    return "\n".join([*lines, "", f"# {draft.remark}"] if draft.remark else lines)


def _input(declared: Declared, shape: str | None, values: str | None) -> str:
    key = scalar(declared.name)
    if declared.dtype is None:
        return f"  # {key} is not a tensor"
    if shape is None and values is None:
        return f"  # {key}: [batch, 3]  # the model declares no shape: give one"
    if shape and shape.startswith("{"):
        return f"  {key}: {shape}"
    shape = shape if shape is None or re.fullmatch(r"\[[\w ,+*/-]*\]", shape) else quoted(shape)
    if values:
        content = f"{'values' if '..' in values else 'value'}: {quoted(values) if ',' in values else values}"
        return f"  {key}: {{{f'shape: {shape}, ' if shape else ''}{content}}}"
    if not declared.dtype.is_integer:
        return f"  {key}: {shape}"
    advice = "`values: LOW..HIGH` if it holds indices" if shape != "[]" else "`value: N` if it steers the graph"
    return f"  {key}: {{shape: {shape}}}  # {declared.dtype}: add {advice}"
