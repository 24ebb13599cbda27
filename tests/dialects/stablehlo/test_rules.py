import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch.harness import Oracle, Skip, compare_all

torch = pytest.importorskip("torch")
jax = pytest.importorskip("jax")
lax = jax.lax


def numbered(r, shape=None):
    return r.tensor(shape, DType.I32, (0, 96))


def by_jax(function, run=lambda work, arrays: jax.jit(work)(arrays)):
    def kernel(**arguments):
        arrays = {name: each.numpy() for name, each in arguments.items() if isinstance(each, torch.Tensor)}
        others = {name: each for name, each in arguments.items() if name not in arrays}
        return run(lambda arrays: function(**arrays, **others), arrays)

    return kernel


def traced(function):
    """For results whose elements are not compared: JAX's checks, without the time that compiling takes."""
    return by_jax(function, jax.eval_shape)


def one_each(r, shape, value):
    return [value(size) for size in (shape[1:] if r.chance(0.03) else shape)]


def axes(r, rank, count, ordered=True):
    chosen = r.sample(range(rank), min(count, rank))
    if chosen and r.chance(0.06):
        chosen[0] = r.pick(-1, rank, chosen[-1])
    return sorted(chosen) if ordered and r.chance(0.9) else chosen


def broadcast_in_dim(r):
    shape = r.shape(0, 4, 3)
    dims = axes(r, len(shape), r.int(0, 3), ordered=False)
    own = [r.pick(1, shape[axis % len(shape)], shape[axis % len(shape)]) for axis in dims]
    return dict(x=numbered(r, r.like(own)), shape=shape, dims=dims)


def real_broadcast_in_dim(x, shape, dims):
    if x.shape == tuple(shape) and dims != list(range(x.ndim)):
        raise Skip  # JAX gives back an operand that has the shape already, without a look at the axes.
    return lax.broadcast_in_dim(x, shape, dims)


def static_slice(r):
    shape = r.shape(0, 2, 6)
    return dict(
        x=numbered(r, shape),
        starts=one_each(r, shape, lambda size: r.int(0, size // 2) - r.chance(0.1)),
        limits=one_each(r, shape, lambda size: r.int(size // 2, size) + r.pick(0, 0, 0, 1, -1)),
        strides=r.pick(None, one_each(r, shape, lambda size: r.int(1, 3) - r.chance(0.1))),
    )


def pad(r):
    shape = r.shape(0, 2)
    low, high = (one_each(r, shape, lambda size: r.int(-3, 3)) for _ in range(2))
    return dict(
        x=numbered(r, shape),
        low=low,
        high=high,
        interior=one_each(r, shape, lambda size: r.near(r.int(0, 2)) - r.chance(0.05)),
    )


def real_pad(x, low, high, interior):
    return lax.pad(x, x.dtype.type(0), list(zip(low, high, interior, strict=True)))


def block(r):
    shape = r.shape(0, 2, 5)
    starts = r.tensor(r.like([len(shape)], 0.1), DType.F32 if shape and r.chance(0.05) else DType.I32, (-2, 5))
    return dict(x=numbered(r, shape), starts=starts, sizes=one_each(r, shape, lambda size: r.int(0, size + r.chance())))


def updated_block(r):
    arguments = block(r)
    return dict(update=r.tensor(arguments.pop("sizes"), r.pick(*[DType.I32] * 15, DType.I8), (100, 120)), **arguments)


def listed(starts):
    """JAX takes scalars, and unless told otherwise counts a negative one from the end, which StableHLO does not."""
    (count,) = starts.shape
    return [starts[n] for n in range(count)]


def real_dynamic_slice(x, starts, sizes):
    return lax.dynamic_slice(x, listed(starts), sizes, allow_negative_indices=False)


def real_dynamic_update_slice(x, update, starts):
    return lax.dynamic_update_slice(x, update, listed(starts), allow_negative_indices=False)


def dot_general(r):
    batch, inner = r.shape(0, 2), r.shape(0, 2)
    operands, places = [], []
    for _ in range(2):
        shape = r.shape(len(batch) + len(inner), len(batch) + len(inner) + 2)
        places.append(axes(r, len(shape), len(batch) + len(inner) - r.chance(0.04) * bool(inner), ordered=False))
        for axis, size in zip(places[-1], batch + inner):
            shape[axis % len(shape)] = r.near(size, 0.05)
        operands.append(r.tensor(shape))
    kept, summed = [each[: len(batch)] for each in places], [each[len(batch) :] for each in places]
    return dict(a=operands[0], b=operands[1], contracting=summed, batch=kept, batch_last=r.chance())


def real_dot_general(a, b, contracting, batch, batch_last):
    y, count = lax.dot_general(a, b, (contracting, batch)), len(batch[0])
    return y.transpose([*range(count, y.ndim), *range(count)]) if batch_last else y


def windows(r):
    """What gather and scatter share: x, the indices, the window's axes, the dropped ones, the targets and the batch."""
    shape, batch = r.shape(1, 3), r.shape(0, 2, 3)
    dropped, targets = axes(r, len(shape), r.int(0, 2)), axes(r, len(shape), r.int(0, 2), ordered=False)
    count = len(shape) - len(dropped) + r.chance(0.03)
    place = r.int(0, len(batch))
    held = [*batch[:place], r.near(len(targets)), *batch[place:]]
    if len(targets) == 1 and r.chance():
        held, place = batch, len(batch)
    elif r.chance():
        place -= len(held)
    indices = r.tensor(held, DType.F32 if r.chance(0.03) else DType.I32, (0, 2))
    return (
        shape,
        batch,
        dropped,
        axes(r, len(batch) + count, count),
        targets,
        dict(indices=indices, index_vector_dim=place),
    )


def gather(r):
    shape, _, dropped, window, targets, arguments = windows(r)
    sizes = [r.near(1 if axis in dropped else r.int(0, size)) for axis, size in enumerate(shape)]
    lists = dict(offset_dims=window, collapsed_slice_dims=dropped, start_index_map=targets, slice_sizes=sizes)
    return dict(x=numbered(r, shape), **arguments, **lists)


def vectors_last(indices, axis):
    return indices[..., None] if axis == indices.ndim else jax.numpy.moveaxis(indices, axis, -1)


def real_gather(x, indices, index_vector_dim, slice_sizes, **lists):
    if not indices.size and any(length > size for length, size in zip(slice_sizes, x.shape)):
        raise Skip  # StableHLO refuses these; JAX never gets as far as StableHLO without an index.
    numbers = lax.GatherDimensionNumbers(**{name: tuple(each) for name, each in lists.items()})
    return lax.gather(x, vectors_last(indices, index_vector_dim), numbers, slice_sizes, mode="clip")


def scatter(r):
    shape, batch, dropped, window, targets, arguments = windows(r)
    sizes, others = iter(r.int(0, size) for axis, size in enumerate(shape) if axis not in dropped), iter(batch)
    updates = [next(sizes if axis in window else others, 1) for axis in range(len(batch) + len(window))]
    lists = dict(update_window_dims=window, inserted_window_dims=dropped, scatter_dims_to_operand_dims=targets)
    return dict(x=r.tensor(shape), updates=r.tensor(r.like(updates, 0.25)), **arguments, **lists)


def real_scatter(x, indices, updates, index_vector_dim, **lists):
    numbers = lax.ScatterDimensionNumbers(**{name: tuple(each) for name, each in lists.items()})
    return lax.scatter(x, vectors_last(indices, index_vector_dim), updates, numbers)


ORACLES = [
    Oracle(
        "hlo.broadcast_in_dim",
        broadcast_in_dim,
        by_jax(real_broadcast_in_dim),
        40,
        exact=True,
    ),
    Oracle(
        "hlo.slice",
        static_slice,
        by_jax(lambda x, starts, limits, strides: lax.slice(x, starts, limits, strides)),
        40,
        exact=True,
    ),
    Oracle("hlo.pad", pad, by_jax(real_pad), 40, exact=True),
    Oracle("hlo.dynamic_slice", block, by_jax(real_dynamic_slice), 40, exact=True),
    Oracle("hlo.dynamic_update_slice", updated_block, by_jax(real_dynamic_update_slice), 40, exact=True),
    Oracle("hlo.dot_general", dot_general, traced(real_dot_general), 100),
    Oracle("hlo.gather", gather, by_jax(real_gather), 80),
    Oracle("hlo.scatter", scatter, traced(real_scatter), 150),
]
test_against_kernel = compare_all(ORACLES)
