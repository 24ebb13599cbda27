"""`ai.onnx.ml`: the linear models, trees and preprocessing of classical machine learning."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from shapez3.control.containers import TensorList
from shapez3.dialects.onnx.checks import between
from shapez3.dialects.onnx.rule_table import free, per_input, per_output, rule
from shapez3.dialects.onnx.runtime import stricter_than_runtime
from shapez3.dialects.promotion import require_dtype, same_dtype
from shapez3.shape_rules.axes import agreed, require_rank, sizes
from shapez3.shape_rules.gathering import taken
from shapez3.shape_rules.indices import require_indices
from shapez3.shape_rules.reshaping import reshaped
from shapez3.symbolic import Size, one_of
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Tensor
from shapez3.trace.tracer import require
from shapez3.trace.walk import Unsupported

ml = partial(rule, domain="ai.onnx.ml")
Floats = Sequence[float]
Ints = Sequence[int]
Words = Sequence[str]
_NUMBERS = (DType.F32, DType.F64, DType.I32, DType.I64)
_KERNEL = "kernel_params kernel_type post_transform rho"
_NODES = (
    "base_values base_values_as_tensor nodes_falsenodeids nodes_hitrates nodes_hitrates_as_tensor nodes_nodeids "
    "nodes_missing_value_tracks_true nodes_treeids nodes_truenodeids nodes_values nodes_values_as_tensor post_transform"
)


def _samples(x: Tensor) -> tuple[Size, Size]:
    """The number of samples and of features. A vector is one sample."""
    require_rank(x, 1, 2)
    require_dtype(x.dtype, _NUMBERS)
    return (x.shape[0] if x.rank == 2 else 1), x.shape[-1]


def _require_features(features: Size, takes: Size) -> None:
    agreed(features, takes, "inner", "the input has {} features, but the model takes {}")


def _labels(shape: Sequence[Size], numbers: Ints) -> Tensor:
    """One of these numbers in each place; with none, a string."""
    if not numbers:
        return Tensor(shape, DType.STRING)
    return Tensor(shape, DType.I64, between("a predicted label", min(numbers), max(numbers)))


@ml("ArrayFeatureExtractor", flops=free, moves="result")
def array_feature_extractor(x: Tensor, indices: Tensor) -> Tensor:
    require_rank(x, 1)
    require_dtype(indices.dtype, [DType.I64], "the indices")
    require(indices.numel >= 1, "empty", "there are no indices: {}", indices)
    require_indices(indices, x.shape[-1], negative=False)
    y = taken(x, reshaped(indices, [indices.numel]), x.rank - 1)
    return y if x.rank > 1 else reshaped(y, (1, *y.shape))


@ml("Binarizer", ignores="threshold", flops=per_output())
def binarizer(x: Tensor) -> Tensor:
    return Tensor(x.shape, require_dtype(x.dtype, _NUMBERS))


def _require_per_feature(x: Tensor, values: Sequence[float], what: str) -> None:
    require_rank(x, 1)
    require_dtype(x.dtype, _NUMBERS)
    features = x.shape[min(x.rank - 1, 1)]
    require(one_of(len(values), (1, features)), "inner", "there are {} {} for {} features", len(values), what, features)


@ml("Scaler", flops=per_output(2))
def scaler(x: Tensor, *, offset: Floats = (), scale: Floats = ()) -> Tensor:
    _require_per_feature(x, scale, "scales")
    _require_per_feature(x, offset, "offsets")
    return Tensor(x.shape)


@ml("Imputer", ignores="replaced_value_float replaced_value_int64", flops=per_output())
def imputer(x: Tensor, *, imputed_value_floats: Floats = (), imputed_value_int64s: Ints = ()) -> Tensor:
    has_values = bool(imputed_value_floats if x.dtype.is_float else imputed_value_int64s)
    require(has_values, "attribute", "there are no imputed values for an input of {}", x.dtype.label)
    with stricter_than_runtime("uses the first value for every feature"):
        _require_per_feature(x, imputed_value_floats or imputed_value_int64s, "imputed values")
    return Tensor(x.shape, x.dtype)


@ml("Normalizer", ignores="norm", flops=per_output(3))
def normalizer(x: Tensor) -> Tensor:
    _samples(x)
    return Tensor(x.shape)


@ml("OneHotEncoder", ignores="zeros", flops=free)
def one_hot_encoder(x: Tensor, *, cats_int64s: Ints = (), cats_strings: Words = ()) -> Tensor:
    return Tensor((*x.shape, len(cats_int64s or cats_strings)))


@ml("CategoryMapper", ignores="cats_strings default_string", flops=free)
def category_mapper(x: Tensor, *, cats_int64s: Ints = (), default_int64: int = -1) -> Tensor:
    is_text = require_dtype(x.dtype, [DType.I64, DType.STRING]) is DType.STRING
    return _labels(x.shape, [*cats_int64s, default_int64] if is_text else ())


@ml("LabelEncoder", ignores="default_string", flops=free)
def first_label_encoder(x: Tensor, *, classes_strings: Words = (), default_int64: int = -1) -> Tensor:
    require(bool(classes_strings), "attribute", "there are no `classes_strings`")
    return category_mapper(x, cats_int64s=range(len(classes_strings)), default_int64=default_int64)


@ml(
    "LabelEncoder",
    since=2,
    ignores="values_strings default_float default_string",
    flops=free,
)
def label_encoder(
    x: Tensor,
    *,
    keys_floats: Floats = (),
    keys_int64s: Ints = (),
    keys_strings: Words = (),
    keys_tensor: Tensor | None = None,
    values_floats: Floats = (),
    values_int64s: Ints = (),
    values_tensor: Tensor | None = None,
    default_int64: int = -1,
    default_tensor: Tensor | None = None,
) -> Tensor:
    listed = DType.F32 if keys_floats else DType.I64 if keys_int64s else DType.STRING if keys_strings else None
    keys = keys_tensor.dtype if keys_tensor else listed
    require(keys is x.dtype, "dtype", "the input is {}, but the keys are {}", x.dtype.label, str(keys or "missing"))
    if values_tensor is not None or values_floats:
        return Tensor(x.shape, values_tensor.dtype if values_tensor else DType.F32)
    default = default_tensor.content if default_tensor else None
    defaults = default.items if isinstance(default, Elements) else [default_int64]
    return _labels(x.shape, values_int64s and [*values_int64s, *defaults])


@ml("FeatureVectorizer", flops=free)
def feature_vectorizer(first: Tensor, *others: Tensor, inputdimensions: Ints = ()) -> Tensor:
    count = len(inputdimensions)
    require(
        count == 1 + len(others), "attribute", "there are {} `inputdimensions` for {} inputs", count, len(others) + 1
    )
    samples = _samples(first)[0]
    for other in others:
        samples = agreed(samples, _samples(other)[0], "batch", "the inputs have {} and {} samples")
    return Tensor((samples, sum(inputdimensions)))


def _linear_flops(y: Tensor, x: Tensor, **attributes: Floats) -> Size:
    weights = attributes.get("support_vectors") or attributes.get("coefficients", ())
    return 2 * y.shape[0] * len(weights)


@ml("LinearRegressor", ignores="intercepts post_transform", flops=_linear_flops)
def linear_regressor(x: Tensor, *, coefficients: Floats = (), targets: int = 1) -> Tensor:
    samples, features = _samples(x)
    with stricter_than_runtime("uses some of the coefficients if there are too many"):
        _require_features(features, len(coefficients) // max(targets, 1))
    return Tensor((samples, targets))


@ml("LinearClassifier", ignores="multi_class post_transform", flops=_linear_flops)
def linear_classifier(
    x: Tensor,
    *,
    coefficients: Floats,
    intercepts: Floats = (),
    classlabels_ints: Ints = (),
    classlabels_strings: Words = (),
) -> list[Tensor]:
    require(bool(intercepts), "attribute", "there are no `intercepts`")
    samples, scores = linear_regressor(x, coefficients=coefficients, targets=len(intercepts)).shape
    is_binary = len(intercepts) == 1 and len(classlabels_ints or classlabels_strings) == 2
    labels = _labels([samples], () if classlabels_strings else classlabels_ints or (0, 1))
    return [labels, Tensor((samples, 2 if is_binary else scores))]


@ml("SVMRegressor", ignores=f"{_KERNEL} one_class", flops=_linear_flops)
def svm_regressor(x: Tensor, *, coefficients: Floats = (), support_vectors: Floats = (), n_supports: int = 0) -> Tensor:
    samples, features = _samples(x)
    _require_features(features, len(support_vectors) // n_supports if n_supports > 0 else len(coefficients))
    return Tensor((samples, 1))


@ml("SVMClassifier", ignores=f"{_KERNEL} prob_b", flops=_linear_flops)
def svm_classifier(
    x: Tensor,
    *,
    coefficients: Floats = (),
    support_vectors: Floats = (),
    vectors_per_class: Ints = (),
    prob_a: Floats = (),
    classlabels_ints: Ints = (),
    classlabels_strings: Words = (),
) -> list[Tensor]:
    (samples, features), vectors = _samples(x), sum(vectors_per_class)
    classes = len(classlabels_ints or classlabels_strings) or 1
    _require_features(features, len(support_vectors) // vectors if vectors > 0 else len(coefficients) // classes)
    # Without probabilities there is a score for each pair of classes.
    scores = classes if prob_a or not vectors else max(classes * (classes - 1) // 2, 2)
    return [_labels([samples], classlabels_ints), Tensor((samples, scores))]


def _tree_samples(x: Tensor, tested: Ints, modes: Words = ()) -> Size:
    samples, features = _samples(x)
    last = max((n for n, mode in zip(tested, modes or [""] * len(tested)) if mode != "LEAF"), default=0)
    require(last < features, "index", "a tree tests feature {}, but the input has {}", last, features)
    return samples


@ml(
    "TreeEnsembleRegressor",
    ignores=f"{_NODES} aggregate_function target_ids target_nodeids target_treeids target_weights "
    "target_weights_as_tensor",
    flops=per_input(),
)
def tree_regressor(x: Tensor, *, nodes_featureids: Ints = (), nodes_modes: Words = (), n_targets: int = 1) -> Tensor:
    return Tensor((_tree_samples(x, nodes_featureids, nodes_modes), n_targets))


@ml(
    "TreeEnsembleClassifier",
    ignores=f"{_NODES} class_ids class_nodeids class_treeids class_weights class_weights_as_tensor",
    flops=per_input(),
)
def tree_classifier(
    x: Tensor,
    *,
    nodes_featureids: Ints = (),
    nodes_modes: Words = (),
    classlabels_int64s: Ints = (),
    classlabels_strings: Words = (),
) -> list[Tensor]:
    samples = _tree_samples(x, nodes_featureids, nodes_modes)
    return [_labels([samples], classlabels_int64s), Tensor((samples, len(classlabels_int64s or classlabels_strings)))]


@ml(
    "TreeEnsemble",
    since=5,
    ignores=f"{_NODES} aggregate_function leaf_targetids nodes_falseleafs nodes_modes nodes_trueleafs tree_roots",
    flops=per_input(),
)
def tree_ensemble(
    x: Tensor,
    *,
    nodes_featureids: Ints,
    nodes_splits: Tensor,
    leaf_weights: Tensor,
    membership_values: Tensor | None = None,
    n_targets: int = 1,
) -> Tensor:
    sizes(x, 2)
    same_dtype(x, nodes_splits, leaf_weights, membership_values)
    return Tensor((_tree_samples(Tensor(x.shape), nodes_featureids), n_targets), x.dtype)


@ml("ZipMap", flops=free)
def zip_map(x: Tensor, *, classlabels_int64s: Ints = (), classlabels_strings: Words = ()) -> TensorList:
    """A map from labels to scores for each sample. Converters end every classifier with it."""
    samples, scores = _samples(x)
    agreed(scores, len(classlabels_int64s or classlabels_strings), "inner", "there are {} scores for {} labels")

    def item(place: Size) -> NoReturn:
        raise Unsupported("the items of this sequence are maps, which are not followed")

    return TensorList(samples, item, x.dtype)
