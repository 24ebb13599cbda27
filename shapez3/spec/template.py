"""A first contract for a model, for its user to edit."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping

from shapez3.onnx.proto import Declared
from shapez3.spec.contract import Contract


def first_contract(contract: Contract, ties: Mapping[str, int | str]) -> str:
    """`ties` gives what each dim that cannot be free must equal."""
    lines = [f"model: {_scalar(contract.model.file)}  # relative to this file"]
    if contract.dims:
        lines += ["", "dims:  # narrow each range, as in 1..512; start it at 0 where the axis may be empty"]
        lines += _dims(contract, ties)
    inputs = [_input(each, contract.file_inputs.shapes.get(each.name)) for each in contract.model.inputs]
    if inputs:
        lines += ["", "inputs:" if contract.file_inputs.shapes else "# inputs:", *inputs]
    return "\n".join(lines)


def _dims(contract: Contract, ties: Mapping[str, int | str]) -> Iterator[str]:
    for name in sorted((dim.name for dim in contract.dims), key=lambda name: name in ties):
        notes = ["the graph needs this"] * (name in ties)
        notes += [f"{json.dumps(contract.names[name])} in the model"] if name in contract.names else []
        yield f"  {name}: {ties.get(name, '1..')}" + (f"  # {'; '.join(notes)}" if notes else "")


def _input(declared: Declared, sizes: list[str] | None) -> str:
    key = _scalar(declared.name)
    if declared.dtype is None:
        return f"  # {key} is not a tensor"
    if sizes is None:
        return f"  # {key}: [batch, 3]  # the model declares no shape: give one"
    shape = f"[{', '.join(sizes)}]"
    shape = shape if re.fullmatch(r"\[[\w ,+*/-]*\]", shape) else _quoted(shape)
    if not declared.dtype.is_integer:
        return f"  {key}: {shape}"
    advice = "`values: LOW..HIGH` if it holds indices" if sizes else "`value: N` if it steers the graph"
    return f"  {key}: {{shape: {shape}}}  # {declared.dtype}: add {advice}"


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"[\w./][\w./-]*", text) else _quoted(text)


def _quoted(text: str) -> str:
    """YAML has Python's escapes."""
    written = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in written)
