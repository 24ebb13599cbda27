"""Where in the PyTorch program a node came from, as far as its exporter recorded that."""

from __future__ import annotations

import re

from shapez3.onnx.proto import Proto


def origin_of(node: Proto) -> str | None:
    notes = {entry.key: entry.value for entry in node.metadata_props}
    scopes = re.findall(r"'([^']*)'", notes.get("pkg.torch.onnx.name_scopes", ""))
    # The last scope is the node itself. TorchScript's exporter leaves the modules only in the node's name.
    module = scopes[-2] if len(scopes) > 1 else ""
    trace = notes.get("pkg.torch.onnx.stack_trace") or node.doc_string
    frames = re.findall(r'File "([^"]+)", line (\d+)', trace)[::-1] or re.findall(r"(?m)^(\S+\.py)\((\d+)\)", trace)
    own = [frame for frame in frames if not re.search(r"[/\\]torch[/\\]", frame[0])] or frames
    parts = [f"module `{module}`"] * bool(module) + [f"{file}:{line}" for file, line in own[:1]]
    return ", ".join(parts) or None
