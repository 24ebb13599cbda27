"""A script that calls a spec's failing op in PyTorch, on operands of the shapes that it gets at the counterexample."""

from __future__ import annotations

from string import Formatter
from typing import Any

from shapez3.contract.scripts import FailingCall, claim_check, literal
from shapez3.symbolic import Expr, Valuation, bounds
from shapez3.trace.diagnostics import InputError
from shapez3.trace.dtypes import DTYPE_NAMES, DType
from shapez3.trace.record import Node
from shapez3.trace.tensor import Elements, Tensor


def _each(names: str, call: str) -> dict[str, str]:
    return {name: call.replace("OP", name) for name in names.split()}


# PyTorch's call for each op, over the op's own parameters.
_CALLS = {
    **_each("add sub mul pow remainder floor_divide maximum minimum eq ne lt le gt ge", "torch.OP({a}, {b})"),
    **_each("bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor", "torch.OP({a}, {b})"),
    **_each("matmul bmm outer", "torch.OP({a}, {b})"),
    **_each("conv1d conv2d conv3d", "F.OP({x}, {w}, {b}, {stride}, {padding}, {dilation}, {groups})"),
    **_each(
        "conv_transpose1d conv_transpose2d conv_transpose3d",
        "F.OP({x}, {w}, {b}, {stride}, {padding}, {output_padding}, {groups}, {dilation})",
    ),
    **_each(
        "max_pool1d max_pool2d max_pool3d", "F.OP({x}, {kernel_size}, {stride}, {padding}, {dilation}, {ceil_mode})"
    ),
    **_each("avg_pool1d avg_pool2d avg_pool3d", "F.OP({x}, {kernel_size}, {stride}, {padding}, {ceil_mode})"),
    **_each("adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d", "F.OP({x}, {output_size})"),
    **_each("sum mean amax amin argmax argmin all any logsumexp", "torch.OP({x}, {axis}, {keepdims})"),
    **_each("softmax log_softmax cumsum cumprod unsqueeze unbind", "torch.OP({x}, {axis})"),
    **_each("concat stack", "torch.OP({tensors}, {axis})"),
    **_each("zeros ones", "torch.OP({shape})"),
    **_each("reshape expand", "{x}.OP({shape})"),
    **_each("pixel_shuffle pixel_unshuffle", "F.OP({x}, {r})"),
    **_each("mse_loss l1_loss", "F.OP({x}, {target}, reduction={reduction})"),
    **_each("cross_entropy nll_loss", "F.OP({x}, {target}, {weight}, ignore_index={ignore_index})"),
    "attention": "F.scaled_dot_product_attention({q}, {k}, {v}, {mask}, 0, {is_causal}, enable_gqa={enable_gqa})",
    "chunk": "torch.chunk({x}, {n}, {axis})",
    "div": "torch.div({a}, {b}, rounding_mode={rounding_mode})",
    "einsum": "torch.einsum({equation}, *{operands})",
    "embedding": "F.embedding({ids}, {table})",
    "flatten": "torch.flatten({x}, {start_dim}, {end_dim})",
    "gather": "torch.gather({x}, {axis}, {index})",
    "glu": "F.glu({x}, {axis})",
    "group_norm": "F.group_norm({x}, {groups}, {weight}, {bias})",
    "index": "{x}[{items}]",
    "linear": "F.linear({x}, {w}, {b})",
    "masked_fill": "{x}.masked_fill({mask}, {value})",
    "masked_select": "torch.masked_select({x}, {mask})",
    "narrow": "torch.narrow({x}, {axis}, {start}, {length})",
    "pad": "F.pad({x}, {pad}, {mode}, {value})",
    "permute": "{x}.permute({perm})",
    "split": "torch.split({x}, {sizes}, {axis})",
    "squeeze": "torch.squeeze({x}, {axis})",
    "tile": "torch.tile({x}, {reps})",
    "topk": "torch.topk({x}, {k}, {axis})",
    "transpose": "torch.transpose({x}, {a}, {b})",
    "unflatten": "torch.unflatten({x}, {axis}, {sizes})",
    "unfold": "{x}.unfold({axis}, {size}, {step})",
    "where": "torch.where({condition}, {a}, {b})",
}
_LISTS = ("shape", "sizes", "perm", "reps", "pad", "tensors", "operands", "items")  # elsewhere one size stands for all
_DTYPES = {dtype: f"torch.{name}" for name, dtype in DTYPE_NAMES.items() if len(name) > 4 and name[-1].isdigit()}
_DTYPES |= {DType.BOOL: "torch.bool", DType.I8: "torch.int8"}


def op_script(call: FailingCall) -> str:
    node = call.failed.node
    if call.claim:
        node = call.path.makers().get(node.inputs[0], node)
    template, arguments = _CALLS.get(node.op), _with_weight(node)
    if template is None or not arguments:
        message = f"a spec has no runtime of its own, and no call of PyTorch is known to stand for `{node.op}`"
        raise InputError(message, node.location, "`shapez3 check` shows its operands")
    if arguments.get("weight_layout") == "in_out":
        template = template.replace("{w}", "{w}.T")
    index = call.failed.arguments[0] if call.failed.code == "index" else None
    writer = _Writer(call.value, call.value(index) if isinstance(index, (int, Expr)) else None)
    used = [name for _, name, _, _ in Formatter().parse(template) if name]
    text = template.format_map({name: writer.argument(name, arguments[name]) for name in used})
    if call.claim:
        run = claim_check(call.claim, text, call.claim.dtype and _DTYPES.get(call.claim.dtype))
    elif call.failed.code == "pieces":
        run = [f"{', '.join(['_'] * writer.size(call.failed.arguments[1]))}, = {text}"]
    else:
        run = [text]
    imports = ["import torch", *["import torch.nn.functional as F"] * text.startswith("F.")]
    return "\n".join([*imports, "", *writer.lines, *run])


def _with_weight(node: Node) -> dict[str, Any]:
    """The node's arguments, with the weight of a layer that makes its own."""
    given: dict[str, Any] = dict(node.arguments or {})
    if given.get("w", True) is not None:
        return given
    x, out = given["x"], given["out"]
    if node.op == "linear":
        return given | {"w": Tensor((out, *x.shape[-1:]), x.dtype), "weight_layout": "out_in"}
    if not node.op.startswith("conv") or x.rank <= (rank := int(node.op[-2])):
        return {}
    kernel, channels, groups = given["kernel_size"], x.shape[-rank - 1], given["groups"]
    leading = (channels, out // groups) if "transpose" in node.op else (out, channels // groups)
    return given | {"w": Tensor((*leading, *(tuple(kernel) * rank if len(kernel) == 1 else kernel)), x.dtype)}


class _Writer:
    """Writes values, with a line for each tensor. `index` is the index that is out of range, if one is."""

    def __init__(self, value: Valuation, index: object) -> None:
        self.lines: list[str] = []
        self._value, self._index = value, index

    def size(self, size: Any) -> int:
        """One that data decides and the failure does not depend on is as small as it can be."""
        return int(max(bounds(value)[0], 0)) if isinstance(value := self._value(size), Expr) else value

    def argument(self, name: str, value: Any) -> str:
        if isinstance(value, (tuple, list)) and len(value) == 1 and name not in _LISTS:
            value = value[0]
        return self._written(name, value)

    def _written(self, name: str, value: Any) -> str:
        if isinstance(value, Tensor):
            self.lines.append(f"{name} = {self._tensor(value)}")
            return name
        if isinstance(value, (tuple, list)):
            items = [self._written(f"{name}_{n}", each) for n, each in enumerate(value)]
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        if isinstance(value, slice):
            return f"slice({', '.join(self._written(name, each) for each in (value.start, value.stop, value.step))})"
        if isinstance(value, Expr):
            return str(self.size(value))
        if value is Ellipsis:
            return "..."
        # What is left is a real number that is made from sizes, which cannot make an op fail.
        return literal(value if isinstance(value, (str, int, float, type(None))) else 1.0)

    def _tensor(self, tensor: Tensor) -> str:
        if tensor.dtype not in _DTYPES:
            raise InputError(f"an operand is {tensor.dtype}, which PyTorch does not compute with")
        shape, dtype = literal(tuple(map(self.size, tensor.shape))), _DTYPES[tensor.dtype]
        content = tensor.content
        if isinstance(content, Elements) and content.items and all(type(item) is int for item in content.items):
            return f"torch.tensor({literal(list(content.items))}, dtype={dtype}).reshape({shape})"
        if tensor.dtype.is_integer and isinstance(self._index, int):
            return f"torch.full({shape}, {self._index}, dtype={dtype})  # one of them is {self._index}"
        return f"torch.zeros({shape}, dtype={dtype})"
