"""Where in the PyTorch program a node came from, as far as its exporter recorded that."""

from __future__ import annotations

import re

from shapez3.dialects.onnx.proto import Proto


def module_of(node: Proto) -> str:
    """Empty for TorchScript's exporter, which leaves the modules only in the node's name."""
    note = next((_text(entry.value) for entry in node.metadata_props if entry.key == "pkg.torch.onnx.name_scopes"), "")
    scopes: list[str] = re.findall(r"'([^']*)'", note)
    return scopes[-2] if len(scopes) > 1 else ""  # the last scope is the node itself


def origin_of(node: Proto) -> str | None:
    notes = {entry.key: entry.value for entry in node.metadata_props}
    module = module_of(node)
    trace = _text(notes.get("pkg.torch.onnx.stack_trace") or node.doc_string)
    frames = re.findall(r'File "([^"]+)", line (\d+)', trace)[::-1] or re.findall(r"(?m)^(\S+\.py)\((\d+)\)", trace)
    own = [frame for frame in frames if not re.search(r"[/\\]torch[/\\]", frame[0])] or frames
    parts = [f"module `{module}`"] * bool(module) + [f"{file}:{line}" for file, line in own[:1]]
    return ", ".join(parts) or None


def _text(note: str | bytes) -> str:
    """Protobuf gives bytes for what is not UTF-8, such as a path in a Windows code page."""
    return note.decode(errors="replace") if isinstance(note, bytes) else note
