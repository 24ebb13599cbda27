"""Z3 itself: one question at a time, as text, under a resource limit so that answers repeat."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any, Literal

from shapez3.trace.clock import Clock

Status = Literal["sat", "unsat", "unknown"]

_POLL_SECONDS = 0.05
_POLLS_TO_STOP = 40


class Z3:
    """One Z3 context. The same questions in the same order get the same answers."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._context: Any = None

    def ask(self, script: str, constants: Sequence[str], rlimit: int) -> tuple[Status, list[int]]:
        """Whether the script's assertions can hold, and if so values of the constants for which they do."""
        import z3

        self._clock.tick()
        self._context = self._context or z3.Context()
        solver = z3.SimpleSolver(ctx=self._context)
        solver.set("rlimit", rlimit, "ctrl_c", False)
        solver.from_string(script)
        answer = self._check(solver)
        if answer != z3.sat:
            return "unsat" if answer == z3.unsat else "unknown", []
        model = solver.model()
        return "sat", [model.eval(z3.Int(each, self._context), model_completion=True).as_long() for each in constants]

    def _check(self, solver: Any) -> Any:
        """Run Z3 in another thread, so that this one still notices Ctrl-C and the time limit."""
        answers: list[Any] = []
        done = threading.Event()

        def work() -> None:
            try:
                answers.append(solver.check())
            finally:
                done.set()

        threading.Thread(target=work, daemon=True).start()
        try:
            while not done.wait(_POLL_SECONDS):
                self._clock.tick()
        finally:
            self._stop(done)
        return answers[0] if answers else None

    def _stop(self, done: threading.Event) -> None:
        """Interrupt Z3. It does not always stop; its thread and its context are then abandoned."""
        for _ in range(_POLLS_TO_STOP):
            if done.is_set():
                return
            self._context.interrupt()
            done.wait(_POLL_SECONDS)
        self._context = None
