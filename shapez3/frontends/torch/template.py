"""A first contract for a PyTorch model, for its user to edit."""

from __future__ import annotations

import json
import re

from shapez3.contract.boundary import declared_dtype
from shapez3.contract.contract import Contract
from shapez3.contract.declarations import TensorDeclaration
from shapez3.contract.overrides import Overrides
from shapez3.contract.template import Draft, bracketed, dims_and_claims, quoted, scalar
from shapez3.language.syntax import Term
from shapez3.trace.dtypes import DType


def first_contract(contract: Contract, model: str, overrides: Overrides, draft: Draft) -> str:
    name = model if re.fullmatch(r"[\w./][\w./:-]*\w", model) else quoted(model)
    lines = [f"model: {name}  # check this file with --run-code"]
    for key, settings in (("args", overrides.args), ("constants", overrides.constants)):
        entries = [
            f"  {scalar(name.strip())}: {json.dumps(value, ensure_ascii=False)}"
            for name, value in dict(settings).items()
        ]
        lines += [f"{key}:", *entries] if entries else []
    lines += ["training: true"] if overrides.training else []
    lines += dims_and_claims(contract, overrides, draft)
    inputs = [_input(each, draft) for each in contract.interface.inputs]
    lines += ["", "inputs:", *inputs] if inputs else []
    return "\n".join([*lines, "", f"# {draft.remark}"] if draft.remark else lines)


def _input(declared: TensorDeclaration, draft: Draft) -> str:
    assert declared.shape
    name, dtype = declared.name, declared_dtype(declared) or DType.F32
    ends = declared.values and (declared.values.low, declared.values.high)
    fields = {
        "shape": bracketed(draft.shapes).get(name) or _written(declared.shape),
        "dtype": None if dtype is DType.F32 else dtype.label,
        "layout": declared.layout and declared.layout.text,
        "values": "..".join(end.text if end else "" for end in ends) if ends else draft.values.get(name),
        "value": declared.value and _written(declared.value),
    }
    given = {key: _in_flow(text) for key, text in fields.items() if text}
    if len(given) == 1:
        return f"  {scalar(name)}: {given['shape']}"
    advice = "  # add `values: LOW..HIGH` if it holds indices" * (
        dtype.is_integer and not {"values", "value"} & given.keys()
    )
    return f"  {scalar(name)}: {{{', '.join(f'{key}: {text}' for key, text in given.items())}}}{advice}"


def _written(term: Term) -> str:
    return f"[{', '.join(map(_written, term.parts))}]" if term.kind == "list" else term.text


def _in_flow(text: str) -> str:
    """As a value between YAML's braces."""
    return text if re.fullmatch(r"\[(\w[\w ,+*/-]*)?\]|[\w.-][\w .+*/-]*", text) else quoted(text)
