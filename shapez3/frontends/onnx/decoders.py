"""The loop that a decoder is made for, read off the names of its inputs and outputs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from shapez3.contract.names import captures, identifier
from shapez3.contract.template import scalar
from shapez3.dialects.onnx.proto import Declared, declared
from shapez3.frontends.onnx.model import Model

_PAST = re.compile(r"past(_key_values?)?")
_CROSS = re.compile("encoder|cross")
_POSITIONS = re.compile("position")
_BRANCH = "use_cache_branch"


@dataclass(slots=True)
class Known:
    """What walks have shown of a model's inputs."""

    sizes: Mapping[str, int | str] = field(default_factory=dict)  # that the graph needs, by the name of a dim
    values: Mapping[str, str] = field(default_factory=dict)  # the ranges of indices


def presents(model: Model, maker: Model | None = None) -> dict[str, Declared]:
    """For each `past` input, the `present` output that goes with it; of the `maker`, if that is another model."""
    outputs = {each.name: each for each in (maker or model).proto.graph.output}
    found = {}
    for each in model.inputs:
        names = (_PAST.sub(word, each.name, count=1) for word in ("present", r"present\1"))
        if _PAST.search(each.name) and (name := next((name for name in names if name in outputs), None)):
            found[each.name] = declared(outputs[name])
    return found


def is_decoder(first: Model, later: Model) -> bool:
    has_shapes = all(each.shape is not None and each.dtype for each in (*first.inputs, *later.inputs))
    return has_shapes and all(presents(later, each) and _tokens(each) for each in (first, later))


def _tokens(model: Model) -> Declared | None:
    """The input that holds the tokens, or their embeddings."""
    others = f"{_PAST.pattern}|{_CROSS.pattern}|{_POSITIONS.pattern}|mask"
    return next(
        (each for each in model.inputs if len(each.shape or ()) >= 2 and not re.search(others, each.name)), None
    )


class Decoder:
    """`first` makes the first call and `later` the others. Mostly they are one."""

    def __init__(self, first: Model, later: Model) -> None:
        self._first, self._later = first, later
        self._kept = {name: each for name, each in presents(later, first).items() if _CROSS.search(name)}
        self._fed = {name: each for name, each in presents(later).items() if name not in self._kept}
        self.dims: dict[str, None] = {}  # that its lines use, in order
        self.open_sizes: set[str] = set()  # those of a cache that are neither the batch nor the length

    def lines(self, paths: Sequence[str], known: Known) -> list[str]:
        """Its `inputs` and its `loop`. `paths` are those of the two models."""
        first = {each.name: self._input(self._first, each, known, is_first=True) for each in self._first.inputs}
        changing = (each for each in self._later.inputs if each.name not in (*self._fed, *self._kept))
        later = {each.name: self._input(self._later, each, known, is_first=False) for each in changing}
        later = {name: text for name, text in later.items() if text != first.get(name)}
        self.dims["steps"] = None
        lines = ["inputs:  # of the first call", *(f"  {each}" for each in _starred(first, self._first))]
        lines += ["loop:", "  calls: steps", "  index: step  # the number of the call, from 0"]
        lines += [f"  model: {scalar(paths[1])}  # of the later calls"] * (self._later is not self._first)
        for title, entries in (
            ("feed:  # from the call before", {name: scalar(each.name) for name, each in self._fed.items()}),
            ("keep:  # from the first call", {name: scalar(each.name) for name, each in self._kept.items()}),
            ("inputs:  # from the second call on", later),
        ):
            lines += [f"  {title}", *(f"    {each}" for each in _starred(entries, self._later))] if entries else []
        return lines

    def _input(self, model: Model, given: Declared, known: Known, *, is_first: bool) -> str:
        tokens = _tokens(model)
        assert tokens and tokens.shape and given.shape is not None and given.dtype
        batch, length = tokens.shape[:2]
        start = str(length) if isinstance(length, int) else "prompt"
        new, seen = (start, start) if is_first else ("1", f"{start} + step")
        if isinstance(length, int) and not is_first:
            new, seen = start, f"{start} * (step + 1)" if length > 1 else "step + 1"
        name, is_own = given.name, not _CROSS.search(given.name)
        present = self._fed.get(name) or self._kept.get(name)

        def size(axis: int) -> str:
            assert given.shape
            written = given.shape[axis]
            if isinstance(written, int):
                return str(written)
            if written == batch and (written or axis == 0):
                return "batch"
            if present and axis == _growing_axis(given, present, batch):
                return "0"
            if is_own and "mask" in name and axis == len(given.shape) - 1:
                return seen
            if is_own and not present and (written == length if written else axis == 1):
                return new
            dim = identifier(written or f"{name}_{axis}")
            self.open_sizes |= {dim} if present else set()
            return str(known.sizes[dim]) if isinstance(known.sizes.get(dim), int) else dim

        sizes = [size(axis) for axis in range(len(given.shape))]
        self.dims |= dict.fromkeys(word for each in sizes for word in re.findall(r"[^\W\d]\w*", each) if word != "step")
        shape = f"[{', '.join(sizes)}]"
        if name == _BRANCH:
            content = f"value: {int(not is_first)}"
        elif "mask" in name and given.dtype.is_discrete:
            content = "value: 1"
        elif _POSITIONS.search(name) and given.dtype.is_integer:
            low = "0" if is_first else f"{seen} - {new}"
            content = f"value: {low}" if new == "1" else f"values: {low}..{seen} - 1"
        elif name in known.values:
            content = f"values: {known.values[name]}"
        else:
            return shape
        return f"{{shape: {shape}, {content}}}"


def _growing_axis(past: Declared, present: Declared, batch: object) -> int | None:
    """The axis that is named as a length is; or else that the two name differently; or else the last but one."""
    shape = past.shape or ()
    varying = [axis for axis, size in enumerate(shape) if not isinstance(size, int) and not (size and size == batch)]
    named = [axis for axis in varying if re.search("past|seq|len", str(shape[axis]))]
    differing = [axis for axis, size in enumerate(present.shape or ()) if axis in varying and size != shape[axis]]
    return next(iter((*named, *differing[::-1], *(axis for axis in varying if axis == len(shape) - 2), *varying)), None)


def _starred(entries: Mapping[str, str], model: Model) -> list[str]:
    """A line for each entry; but one with a `*` for all that differ only in their layer, or in all that follows it."""
    names, lines = [each.name for each in model.inputs], dict[str, None]()
    for name, text in entries.items():
        forms = [(scalar(name), text)]
        for layer in re.findall(r"(?<=[._])\d.*", name)[:1] if scalar(name) == name else ():
            for part in (re.split(r"\D", layer)[0], layer):
                pattern = name.removesuffix(layer) + layer.replace(part, "*", 1)
                value = re.sub(f"(?<=[._]){re.escape(part)}", "*", text, count=1) if "present" in text else text
                matched = [(each, found[0]) for each in names if (found := captures(pattern, each))]
                wanted = [(each, text if value == text else value.replace("*", star)) for each, star in matched]
                is_alike = all(entries.get(each) == expected for each, expected in wanted)
                forms += [(pattern, value)] * (is_alike and len(matched) > 1)
        lines[": ".join(forms[-1])] = None
    return list(lines)
