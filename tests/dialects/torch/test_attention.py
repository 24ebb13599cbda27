import pytest

from shapez3.trace.dtypes import DType
from tests.dialects.torch.drawing import floats, idle, perhaps, tolerating, usual_float
from tests.dialects.torch.harness import Oracle, Skip, compare_all

torch = pytest.importorskip("torch")
F = torch.nn.functional


def drawn_mask(r, scores):
    return perhaps(r, r.tensor(r.stretchable(scores), r.dtype(r.pick(DType.BOOL, DType.F32), 0.1), (0, 1)))


def heads_first(r, group=1):
    batch, heads, queries, keys, size = r.shape(0, 1), r.size(2), r.size(), r.size(), r.size()
    shapes = [*batch, heads * group, queries, size], [*batch, heads, keys, size], [*batch, heads, keys, r.size()]
    dtype = usual_float(r)
    q, k, v = (floats(r, r.like(shape, 0.12), dtype, 0.03) for shape in shapes)
    return dict(q=q, k=k, v=v, mask=drawn_mask(r, [*batch, heads * group, queries, keys]))


def attend(q, k, v, mask=None, **others):
    if mask is not None and others.get("is_causal"):
        raise ValueError("PyTorch documents this as an error, though one of its kernels takes it")
    if v.numel() and q.shape[-2]:
        assert k.shape[-2] == v.shape[-2], "the fused kernel does not check this, and reads past the end"
    if others.get("enable_gqa") and any(each.ndim > 2 and not each.shape[-3] for each in (k, v)):
        raise Skip  # PyTorch divides by the number of heads, and the process dies.
    return F.scaled_dot_product_attention(q, k, v, mask, **others)


def sliding_window_attention(q, k, v, mask, window):
    assert window >= 1
    return attend(q, k, v, mask)


def hidden_last(r):
    batch, heads, group, queries, keys, size = r.size(), r.int(1, 2), r.pick(1, 1, 2), r.size(), r.size(), r.size()
    shapes = [batch, queries, heads * group * size], [batch, keys, heads * size], [batch, keys, heads * r.size()]
    q, k, v = (floats(r, r.like(shape, 0.1), other=0.03) for shape in shapes)
    mask = drawn_mask(r, [batch, heads * group, queries, keys])
    return dict(q=q, k=k, v=v, heads=r.near(heads * group), mask=mask, kv_heads=r.near(heads) if group > 1 else None)


def multi_head_attention(q, k, v, heads, mask, kv_heads):
    def split(x, count):
        assert x.ndim in (2, 3)
        return x.unflatten(-1, (count, x.shape[-1] // count)).transpose(-2, -3)

    shared = heads if kv_heads is None else kv_heads
    mixed = attend(split(q, heads), split(k, shared), split(v, shared), mask, enable_gqa=kv_heads is not None)
    return mixed.transpose(-2, -3).flatten(-2)


def paged(r):
    batch, heads, size, blocks, block, table = (r.int(1, 3) for _ in range(6))
    context = r.int(0, block * table + 1)
    return dict(
        q=floats(r, [r.near(batch), r.near(heads * r.int(1, 2)) or 1, *r.shape(0, 1), r.near(size)], other=0.03),
        k_cache=r.tensor([blocks, block, heads, size]),
        v_cache=r.tensor([*r.like([blocks, block, heads], 0.1), r.int(1, 3)]),
        block_table=r.tensor([batch, table], r.dtype(DType.I32, 0.05), (0, blocks - r.chance(0.9))),
        context=context if r.chance() else r.tensor([r.near(batch)], DType.I64, (0, context)),
    )


def paged_attention(q, k_cache, v_cache, block_table, context):
    """Gathers each sequence's blocks, and attends to the first `context` of their keys."""
    assert k_cache.shape[:-1] == v_cache.shape[:-1]
    lengths = context.tolist() if torch.is_tensor(context) else [context] * len(block_table)
    assert q.ndim in (3, 4) and q.shape[-1] == k_cache.shape[-1] and q.shape[1] % k_cache.shape[2] == 0
    results = []
    for query, row, length in zip(q, block_table, lengths, strict=True):
        k, v = (c.index_select(0, row).flatten(0, 1).narrow(0, 0, length).transpose(0, 1) for c in (k_cache, v_cache))
        mixed = attend(query if q.ndim == 4 else query[:, None], k, v, enable_gqa=True)
        results.append(mixed if q.ndim == 4 else mixed[:, 0])
    return torch.stack(results)


ORACLES = [
    Oracle("attention", lambda r: dict(heads_first(r), is_causal=r.chance(0.2)), attend, draws=200),
    Oracle(
        "grouped_query_attention",
        lambda r: heads_first(r, r.int(1, 3)),
        lambda **operands: attend(**operands, enable_gqa=True),
        draws=100,
    ),
    Oracle("sliding_window_attention", lambda r: dict(heads_first(r), window=r.int(0, 5)), sliding_window_attention),
    Oracle("multi_head_attention", hidden_last, multi_head_attention, draws=100),
    Oracle("paged_attention", paged, paged_attention, draws=100),
]
ORACLES = tolerating(idle, ORACLES)
test_against_kernel = compare_all(ORACLES)
