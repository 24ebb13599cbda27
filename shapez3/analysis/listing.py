"""The shapes that each line of a model's source makes, for a model whose tensors have no names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby, takewhile

from shapez3.results.data import LineResult, SourceLine, TensorShape
from shapez3.symbolic import Truth
from shapez3.trace.diagnostics import Location
from shapez3.trace.record import Path
from shapez3.trace.tensor import Tensor

_FORWARDS = re.compile(r"[( ]\*args, \*\*kwargs\)$")  # as the wrapper that a decorator makes does
Run = Sequence[int]  # the places of the nodes that one execution of a line records, those of its callees too


def source_lines(paths: Sequence[Path], shape_of: Callable[[Tensor], TensorShape]) -> tuple[SourceLine, ...]:
    """Each line once, with each different result that it has. Files are in the order that they are entered."""
    texts: dict[tuple[str, int], str] = {}
    results: dict[tuple[str, int], dict[tuple[TensorShape, ...], dict[str, None]]] = defaultdict(dict)
    for path in paths:
        for place, module, tensors in _Executions(path).all():
            if not _FORWARDS.search(place.text):
                texts[place.file, place.line] = place.text
                results[place.file, place.line].setdefault(tuple(map(shape_of, tensors)), {})[module] = None
    files = list(dict.fromkeys(file for file, _ in texts))
    return tuple(
        SourceLine(*key, texts[key], tuple(LineResult(each, tuple(modules)) for each, modules in results[key].items()))
        for key in sorted(texts, key=lambda key: (files.index(key[0]), key[1]))
    )


class _Executions:
    """Finds each execution of a line among the nodes of a path. Its results are the tensors that outlive it."""

    def __init__(self, path: Path) -> None:
        self._path, self._made = path, path.makers()
        self._stacks = {
            n: (*node.calls[::-1], node.location)
            for n, node in enumerate(path.nodes)
            if node.is_anonymous and node.location and node.location.text
        }
        self._last_uses: dict[Tensor, int] = {}
        for n, node in enumerate(path.nodes if self._stacks else ()):
            self._use(node.inputs, n)
        self._use([each for each in path.outputs.values() if each and self._stacks], len(path.nodes))

    def _use(self, tensors: Sequence[Tensor], place: int) -> None:
        pending, seen = list(tensors), set()
        while pending:
            tensor = pending.pop()
            if tensor in self._made:
                self._last_uses[tensor] = place
            elif tensor not in seen:  # a merge of two branches, or what a tensor holds after a write
                seen.add(tensor)
                twin = self._path.twins.get(tensor)
                pending += [twin] if twin else tensor.view.sources if tensor.view else ()

    def all(self) -> Iterator[tuple[Location, str, list[Tensor]]]:
        return self._within(list(self._stacks), 0)

    def _within(self, places: Run, depth: int) -> Iterator[tuple[Location, str, list[Tensor]]]:
        stacks = self._stacks
        deep = (n for n in places if depth < len(stacks[n]))
        for _, on_line in groupby(deep, lambda n: (stacks[n][depth].file, stacks[n][depth].line)):
            for module, run in self._by_layer(list(on_line)):
                yield from ((stacks[run[0]][depth], module, each) for each in self._results(run))
                yield from self._within(run, depth + 1)

    def _by_layer(self, run: Run) -> list[tuple[str, Run]]:
        """A line in a loop over layers runs once for each, with no other line between."""
        modules = {n: self._path.nodes[n].module().split(".") for n in run}
        shared = [parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, zip(*modules.values()))]
        depth = len(shared)
        if not all(len(each) > depth and each[depth].isdigit() for each in modules.values()):
            return [(".".join(shared), run)]
        return [(".".join([*shared, key]), list(part)) for key, part in groupby(run, lambda n: modules[n][depth])]

    def _results(self, run: Run) -> list[list[Tensor]]:
        """The results on each side of a branch. The rounds of a loop that make the same shape count once."""
        nodes = [self._path.nodes[n] for n in run]
        used = [node for node in nodes if any(self._last_uses.get(each, -1) > run[-1] for each in node.outputs)]
        sides: dict[Truth, dict[Hashable, Tensor]] = defaultdict(dict)
        for node in used or nodes[-1:]:
            # An op in place makes nothing, but changes its first operand.
            for n, each in enumerate(node.outputs or node.inputs[:1]):
                sides[node.frequency.when][node.name, node.location, node.calls, n, each.shape] = each
        return [list(side.values()) for side in sides.values()]
