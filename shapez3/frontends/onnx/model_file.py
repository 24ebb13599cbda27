"""A model's protobuf together with where it was read from, which decides what external data it may read."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from pathlib import Path

from shapez3.dialects.onnx.proto import Declared, Proto, declared
from shapez3.dialects.onnx.refusals import Refusal
from shapez3.frontends.onnx.inference import InferenceFault, inference_faults
from shapez3.frontends.onnx.reading import LFS_POINTER


class ModelFile:
    """`path` is None for a model that was given in memory."""

    def __init__(self, proto: Proto, path: Path | None) -> None:
        self.proto, self.path = proto, path
        self._contents: dict[str, tuple[Path | None, int]] = {}

    def weights_file(self, location: str) -> Path | None:
        """The real file that a `location` of external data names. None if there is none that the model may read."""
        if self.path is None or "\0" in location:
            return None
        folder = self.path.parent.resolve()
        named = Path(os.path.normpath(folder / location))
        try:
            real = named.resolve()
            is_allowed = named.is_relative_to(folder) and any(map(real.is_relative_to, _stores(self.path)))
            return real if is_allowed and real.is_file() else None
        except (OSError, RuntimeError):  # the latter is for a loop of links
            return None

    def contents(self, location: str) -> tuple[Path | None, int]:
        """The file of a `location` and its length; no file if it cannot be read, or is only a Git LFS pointer."""
        if location not in self._contents:
            self._contents[location] = None, 0
            if path := self.weights_file(location):
                with suppress(OSError), path.open("rb") as stream:
                    if stream.read(len(LFS_POINTER)) != LFS_POINTER:
                        self._contents[location] = path, stream.seek(0, os.SEEK_END)
        return self._contents[location]

    def inferred_shapes(self, subgraph: Proto) -> dict[str, Declared]:
        """What ONNX's own inference makes of a subgraph's values, as a runtime's does when it loads the model."""
        inferred = next((twin for graph, twin in self._inferred if graph is subgraph), None)
        infos = () if inferred is None else (*inferred.value_info, *inferred.output)
        return {each.name: each for each in map(declared, infos) if each.shape is not None}

    def refusals_in(self, subgraph: Proto) -> list[Refusal]:
        """The nodes of a subgraph, and of those inside it, that fail that inference."""
        return [each.refusal for each in self._faults if any(graph is subgraph for graph in each.within)]

    @cached_property
    def _faults(self) -> list[InferenceFault]:
        return inference_faults(self.proto)

    @cached_property
    def _inferred(self) -> list[tuple[Proto, Proto]]:
        from onnx import checker, shape_inference  # slow to import, and needed only for a declaration that is wrong

        bare = deepcopy(self.proto)
        for info in (info for graph in subgraphs_in(bare.graph.node) for info in graph.output):
            if info.type.HasField("tensor_type"):
                info.type.tensor_type.ClearField("shape")
        try:
            inferred = shape_inference.infer_shapes(bare.SerializeToString())
        except (shape_inference.InferenceError, checker.ValidationError, ValueError):
            return []
        return list(zip(subgraphs_in(self.proto.graph.node), subgraphs_in(inferred.graph.node)))

    @cached_property
    def locations(self) -> list[str]:
        """Where the model says that its external data is, relative to its folder."""
        tensors = (tensor for body in (self.proto.graph, *self.proto.functions) for tensor in _tensors_in(body))
        entries = (entry for tensor in tensors for entry in tensor.external_data)
        return sorted({os.fsdecode(entry.value) for entry in entries if entry.key == "location"})


def _stores(model: Path) -> list[Path]:
    """The folders that a model's weights may really be in.

    The Hugging Face cache fills `REPO/snapshots/` with links into `REPO/blobs/`, and those may be links into a
    `blobs/` that all repositories share.
    """
    folder, home = model.parent.resolve(), model.resolve().parent
    repositories = [each.parent for each in folder.parents if each.name == "snapshots"]
    blobs = [root / "blobs" for each in repositories for root in (each, each.parent)]
    return [folder, *blobs, *[home] * (home.name == "blobs")]


def subgraphs_in(nodes: Sequence[Proto]) -> Iterator[Proto]:
    """The graphs in the attributes of these nodes, at any depth."""
    for node in nodes:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield attribute.g
                yield from subgraphs_in(attribute.g.node)


def _tensors_in(body: Proto) -> Iterator[Proto]:
    """The constants of a graph or a function."""
    for each in (body, *subgraphs_in(body.node)):
        sparse = list(getattr(each, "sparse_initializer", ()))
        yield from getattr(each, "initializer", ())
        for attribute in (attribute for node in each.node for attribute in node.attribute):
            yield from (attribute.t, *attribute.tensors)
            sparse += (attribute.sparse_tensor, *attribute.sparse_tensors)
        yield from (part for tensor in sparse for part in (tensor.values, tensor.indices))
