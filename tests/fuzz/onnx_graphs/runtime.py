"""ONNX Runtime in a process of its own, since some inputs end it, hang it or fill the memory."""

import multiprocessing
import resource
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from random import Random
from typing import NamedTuple

from tests.dialects.onnx.oracle import np, runner
from tests.dialects.onnx.programs import size_of

SECONDS, MOST_BYTES, MOST_ELEMENTS = 2, 2**31, 10**5
EXHAUSTED = ("alloc", "Integer overflow", "size overflow", "max_size")


class Outputs(NamedTuple):
    shapes: set  # of all the outputs, for each draw of the data
    samples: list  # one element of each, for one draw


class Unanswered(Exception):
    """The runtime gave no verdict on the graph."""


def _arrays(inputs, point, draw):
    """Draws 0 and 1 are the least and the greatest data. Later ones mix them, in shares that vary."""
    random, arrays = np.random.default_rng(draw), {}
    for name, given in inputs.items():
        shape = [size_of(size, point) for size in given.shape]
        low, high = given.values or ((0, 1) if given.dtype == "bool" else (-1, 1))
        share = (0, 1, 0.5)[draw] if draw < 3 else random.choice([0, 1, random.random(), random.random()])
        array = np.where(random.random(shape) < share, high, low)
        if given.dtype == "float32":
            array = array * random.random(shape)
        elif given.values and draw >= 2 and random.random() < 0.5:
            array = np.broadcast_to(random.integers(low, high + 1, shape if draw % 2 else ()), shape)
        arrays[name] = np.array(array, given.dtype)
    return arrays


def _sample(array, r):
    """The index and the value of one element, if there are integers."""
    if not array.size or array.dtype.kind == "f":
        return None
    index = tuple(r.randrange(size) for size in array.shape)
    return index, int(array[index])


def _runs(proto, inputs, points, draws):
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        run, found, r = runner(proto), [], Random(0)
    except Exception as error:
        raise Unanswered("not implemented") from error
    for point in points:
        found.append(Outputs(set(), []))
        for draw in range(draws):
            result = run(_arrays(inputs, point, draw))
            if isinstance(result, Exception):
                if any(word in str(result) for word in EXHAUSTED):
                    raise Unanswered("too large")
                found[-1] = str(result)
                break
            if any(each.size > MOST_ELEMENTS for each in result):
                raise Unanswered("too large")
            found[-1].shapes.add(tuple(each.shape for each in result))
            if draw == len(found) % draws:
                found[-1].samples.extend(_sample(each, r) for each in result)
    return found


class Runtime:
    def __init__(self):
        self._pool = None

    def runs(self, proto, inputs, points, draws):
        """For each point, its `Outputs`; or the error, if one draw of the data fails."""
        if self._pool is None:
            limit = resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES)
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), resource.setrlimit, limit)
        try:
            return self._pool.submit(_runs, proto, inputs, points, draws).result()
        except BrokenProcessPool:
            self.close()
            raise Unanswered("ended or hung") from None

    def close(self):
        if self._pool is not None:
            self._pool.shutdown()
        self._pool = None
