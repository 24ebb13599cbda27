"""Normalisations. Channels are axis 1, or the axis that the layout names `c`."""

from __future__ import annotations

from shapez3.dialects.promotion import BOOLS, FLOATS, INEXACT, NUMBERS, WIDE_UNSIGNED, require_dtype, same_dtype
from shapez3.dialects.registry import ArgumentError, Ints, Scalar, Sizes, op
from shapez3.dialects.torch.flops import per_result
from shapez3.dialects.torch.reductions import reduced_axes
from shapez3.dialects.torch.weights import own_weight
from shapez3.shape_rules.axes import agreed_shape, require_rank
from shapez3.shape_rules.elements import has_elements, like
from shapez3.shape_rules.layouts import axes_in_order
from shapez3.symbolic import Size, Truth, negate, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import refuse, require

_HALVES = (DType.F16, DType.BF16)


def _require_parameters(x: Tensor, *parameters: Tensor | None) -> None:
    """They have the input's dtype, or are all f32 for a half-precision input."""
    require_dtype(x.dtype, FLOATS)
    if given := [each for each in parameters if each is not None]:
        allowed = (x.dtype, DType.F32) if x.dtype in _HALVES else (x.dtype,)
        require_dtype(same_dtype(*given), allowed, "a parameter")


def _make_parameters(shape: Shape, dtype: DType, **given: Tensor | None) -> None:
    for role, tensor in given.items():
        if tensor is None:
            own_weight(role, shape, dtype)


def normalised_shape(x: Tensor, wanted: Sizes | None, **parameters: Tensor | None) -> Shape:
    """The trailing sizes that a layer norm runs over, checked against its parameters."""
    given = {role: each for role, each in parameters.items() if each is not None}
    if wanted is None:
        wanted = next((each.shape for each in given.values()), x.shape[-1:])
    if not 1 <= len(wanted) <= x.rank:
        refuse("rank", "{} cannot be normalised over trailing sizes of {}", x, tuple(wanted))
    shape = agreed_shape(x.shape[-len(wanted) :], wanted, "norm", "the input's last sizes and the normalised shape")
    for role, each in given.items():
        agreed_shape(shape, each.shape, "norm", f"the normalised shape and the {role}")
    return shape


@op(flops=per_result(7))
def layer_norm(
    x: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    normalized_shape: Sizes | None = None,
    eps: Scalar = 1e-5,
    affine: bool = False,
) -> Tensor:
    """Normalise floats over the last axis, or over the trailing axes that the weight or `normalized_shape` has.
    With `affine=True` it makes its own weight and bias."""
    shape = normalised_shape(x, normalized_shape, weight=weight, bias=bias)
    _require_parameters(x, weight, bias)
    if affine:
        _make_parameters(shape, x.dtype, weight=weight, bias=bias)
    return like(x)


@op(flops=per_result(7))
def rms_norm(
    x: Tensor,
    weight: Tensor | None = None,
    *,
    normalized_shape: Sizes | None = None,
    eps: Scalar | None = None,
    affine: bool = False,
) -> Tensor:
    """Divide by the root mean square over the axes of `layer_norm`. With `affine=True` it makes its own weight."""
    shape = normalised_shape(x, normalized_shape, weight=weight)
    require_dtype(x.dtype, INEXACT)
    if weight is not None:
        require_dtype(weight.dtype, BOOLS | NUMBERS | WIDE_UNSIGNED, "the weight")
    if affine:
        _make_parameters(shape, x.dtype, weight=weight)
    return like(x)


def _batch_channels_space(x: Tensor) -> tuple[Size, Size, Shape]:
    require_rank(x, 2)
    batch, channels, *space = (x.shape[axis] for axis in axes_in_order(x, "nc"))
    return batch, channels, tuple(space)


def require_per_channel(x: Tensor, channels: Size, compared: Truth = True, **parameters: Tensor | None) -> None:
    """Some kernels compare nothing with an empty input; they need only the first element of a weight or a bias."""
    for role, each in parameters.items():
        if each is not None:
            require_rank(each, 1, 1, f"`{role}`")
            template = "the input has {} channels, but `{}` has {} elements"
            spared = negate(compared) & (role in ("mean", "var") or each.numel >= 1)
            require(spared | (each.numel == channels), "channels", template, channels, role, each.numel)
    _require_parameters(x, *parameters.values())


def require_channel_groups(channels: Size, groups: Size) -> None:
    require(groups >= 1, "groups", "the number of groups must be positive, not {}", groups)
    require(channels % groups == 0, "groups", "{} channels do not divide into {} groups", channels, groups)


@op(flops=per_result(5))
def batch_norm(
    x: Tensor,
    mean: Tensor | None = None,
    var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    *,
    momentum: Scalar = 0.1,
    eps: Scalar = 1e-5,
    affine: bool = False,
) -> Tensor:
    """Normalise each channel of `[batch, channels, ...]`. Statistics and parameters have one element a channel; if
    the statistics are left out, it keeps its own. In training each channel needs more than one value. With
    `affine=True` it makes its own weight and bias."""
    if (mean is None) != (var is None):
        raise ArgumentError("`batch_norm` takes both `mean` and `var`, or neither")
    batch, channels, space = _batch_channels_space(x)
    if training:
        template = "training needs more than one value for each channel, but the input is {}"
        require(batch * product(space) != 1, "single-value", template, x)
    if affine or weight is not None or bias is not None:
        own = [channels] if affine and None in (weight, bias) else []
        counts = own + [each.numel for each in (weight, bias) if each is not None]
        require((channels >= 1) | has_elements(tuple(counts)), "empty", "there is no channel to scale in {}", x)
    require_per_channel(x, channels, has_elements(x.shape), mean=mean, var=var, weight=weight, bias=bias)
    if affine:
        _make_parameters((channels,), x.dtype, weight=weight, bias=bias)
    return like(x)


@op(flops=per_result(7))
def group_norm(
    x: Tensor,
    groups: Size,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    eps: Scalar = 1e-5,
    affine: bool = False,
) -> Tensor:
    """Normalise `[batch, channels, ...]` within equal groups of channels. As in PyTorch, a batch of one with a single
    value in each group is refused. With `affine=True` it makes its own weight and bias."""
    batch, channels, space = _batch_channels_space(x)
    require_channel_groups(channels, groups)
    template = "each group needs more than one value, but there are {} groups in {}"
    require(batch * (channels // groups) * product(space) != 1, "single-value", template, groups, x)
    require_per_channel(x, channels, weight=weight, bias=bias)
    if affine:
        _make_parameters((channels,), x.dtype, weight=weight, bias=bias)
    return like(x)


@op(flops=per_result(7))
def instance_norm(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, *, eps: Scalar = 1e-5, affine: bool = False
) -> Tensor:
    """Normalise each channel of each sample of `[batch, channels, *space]`, over more than one position. With
    `affine=True` it makes its own weight and bias."""
    batch, channels, space = _batch_channels_space(x)
    require(product(space) != 1, "single-value", "each channel needs more than one position, but the input is {}", x)
    if weight is not None or bias is not None or affine:
        require(has_elements((batch, channels)), "empty", "there is no sample or no channel to scale in {}", x)
    require_per_channel(x, channels, has_elements(x.shape), weight=weight, bias=bias)
    if affine:
        _make_parameters((channels,), x.dtype, weight=weight, bias=bias)
    return like(x)


@op("lp_norm", "normalize", flops=per_result(7))
def lp_norm(x: Tensor, p: Scalar = 2, axis: Ints = (-1,), *, eps: Scalar = 1e-12) -> Tensor:
    """Divide by the p-norm along an axis, as `torch.nn.functional.normalize` does. The shape stays."""
    reduced_axes(x, axis)
    return like(x, require_dtype(x.dtype, INEXACT))


@op(flops=per_result(7))
def mean_variance_norm(x: Tensor, axes: Ints = (0, 2, 3)) -> Tensor:
    """Subtract the mean and divide by the standard deviation, both over distinct axes."""
    reduced_axes(x, axes)
    return like(x, require_dtype(x.dtype, INEXACT))
