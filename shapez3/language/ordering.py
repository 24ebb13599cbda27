"""The order of things that need one another."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shapez3.trace.diagnostics import InputError, Location

_LONGEST_CYCLE_SHOWN = 12


def in_order(needs: Sequence[Sequence[int]], describe: Callable[[int], tuple[str, Location]], hint: str) -> list[int]:
    """Positions in the order written, each after the positions that it `needs`. A cycle is an error."""
    order: list[int] = []
    done = [False] * len(needs)
    for first, needed in enumerate(needs):
        if done[first]:
            continue
        path = {first: iter(sorted(needed))}  # a stack, as a chain may be deeper than Python's own
        while path:
            position, waiting = path.popitem()
            following = next((other for other in waiting if not done[other]), None)
            if following is None:
                done[position] = True
                order.append(position)
                continue
            path[position] = waiting
            if following in path:
                walked = list(path)
                raise _cycle([describe(member) for member in walked[walked.index(following) :]], hint)
            path[following] = iter(sorted(needs[following]))
    return order


def _cycle(members: list[tuple[str, Location]], hint: str) -> InputError:
    shown = members[:_LONGEST_CYCLE_SHOWN]
    names = [name for name, _ in shown] + ["..."] * (len(members) > len(shown)) + [members[0][0]]
    return InputError(f"a cycle: {' -> '.join(names)}", members[0][1], hint, [place for _, place in shown[1:]])
