import _thread
import threading
from itertools import product
from random import Random

import pytest

from shapez3.solver import search
from shapez3.solver.enumeration import size_order
from shapez3.solver.search import THOROUGH, Solver
from shapez3.trace.clock import Clock, OutOfTime
from shapez3.trace.program import Dim
from shapez3.trace.walk import empty_graph, read_assumptions
from tests.programs import FunctionProgram
from tests.symbolic.drawing import draw_condition


def solver_for(clock=None, assume=None, **dims):
    program = FunctionProgram(None, assume, **dims)
    graph = empty_graph(program)
    read_assumptions(program, graph)
    return Solver(graph, clock or Clock()), list(graph.sizes.values())


@pytest.mark.parametrize("method", ["any", "z3", "boxes"])
def test_the_smallest_point_is_that_of_brute_force(method, monkeypatch):
    def gives_up(*args, **keywords):
        return False, None

    for name in {"any": [], "z3": ["_boxes"], "boxes": ["_ask"]}[method]:
        for each in (name, "_first_in_order", "_exhaustive"):
            monkeypatch.setattr(search._Problem, each, gives_up)
    random = Random(1)
    for _ in range(60):
        solver, dims = solver_for(a=(1, 9), b=Dim("b", 0, 12, 3), c=Dim("c", 2, 7, choices=(2, 3, 7)))
        first, second = draw_condition(random, 3, 2), draw_condition(random, 3, 1)
        points = [p for p in product(range(1, 10), range(0, 13, 3), (2, 3, 7)) if first(p) and second(p)]
        answer = solver.smallest(first(dims) & second(dims))
        assert answer.settled
        assert (answer.point and tuple(answer.point.values())) == min(points, key=size_order, default=None)


def test_a_nonlinear_minimum_over_unbounded_dims():
    solver, (b, h, w) = solver_for(b=(1, None), h=(1, None), w=(1, None))
    answer = solver.smallest(64 * b * ((h + 1) // 2) * ((w + 1) // 2) >= 2**31, THOROUGH)
    best = min(
        ((-(-(2**25) // (i * j)), 2 * i - 1, 2 * j - 1) for i in range(200, 320) for j in range(200, 320)),
        key=size_order,
    )
    assert (tuple(answer.point.values()), answer.settled) == (best, True)


def test_assumptions_on_other_dims_shape_the_point():
    solver, (n, _, _) = solver_for(assume=lambda n, h, w: h * w >= 100, n=(1, None), h=(1, 50), w=(1, 50))
    assert solver.smallest(n > 512).point == {"n": 513, "h": 10, "w": 10}


def cubes(clock):
    solver, (x, y, z) = solver_for(clock, x=(1, None), y=(1, None), z=(1, None))
    return solver, x**3 + y**3 == z**3


def test_what_cannot_be_decided_is_not_settled():
    solver, condition = cubes(Clock())
    assert solver.example(condition, search.GLANCE) == search.Answer(None, settled=False)


def test_the_clock_stops_a_search():
    solver, condition = cubes(Clock(0.3))
    with pytest.raises(OutOfTime):
        solver.example(condition, 10**9)


def test_ctrl_c_stops_z3():
    solver, condition = cubes(Clock(60))
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        search._Problem(solver, condition)._ask(True, 10**9)


def test_the_clock_does_not_wait_for_a_z3_that_will_not_stop(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr("z3.Solver.check", lambda solver: release.wait(60))
    solver, condition = cubes(Clock(0.3))
    before = set(threading.enumerate())
    with pytest.raises(OutOfTime):
        search._Problem(solver, condition)._ask(True, 10**9)
    assert set(threading.enumerate()) - before, "it waited"
    release.set()
