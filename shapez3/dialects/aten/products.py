"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from shapez3.dialects.aten.layouts import row_major
from shapez3.dialects.aten.table import aten, inline

aten("linear", layout=row_major)(lambda x, w, b=None: inline("linear", x, w, b))
aten("matmul", layout=row_major)(lambda a, b: inline("matmul", a, b))
aten("bmm", layout=row_major)(lambda a, b: inline("bmm", a, b))
aten("outer")(lambda a, b: inline("outer", a, b))
aten("einsum", layout=lambda result, inputs: None)(
    lambda equation, tensors, path=None: inline("einsum", equation, *tensors)
)
