"""The ops of `ai.onnx.ml`, against ONNX Runtime."""

import pytest

from tests.dialects.onnx.oracle import Departure, Input, agree, mixed, np, one_node, onnx

FEATURES = {"n": (1, 3), "k": (1, 4)}
LABELS = [{"classlabels_ints": [4, 5, 6]}, {"classlabels_strings": ["a", "b", "c"]}]
STUMP = {
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_featureids": [2, 0, 0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_values": [0.5, 0.0, 0.0],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
}


def agree_ml(op, *inputs, version=3, outputs=1, dims=FEATURES, departs=(), **attributes):
    nodes, named = one_node(op, inputs or [["n", "k"]], outputs, domain="ai.onnx.ml", **attributes)
    return agree(nodes, named, domains={"ai.onnx.ml": version}, dims=dims, departs=departs)


def leaves(kind):
    values = {"treeids": [0, 0], "nodeids": [1, 2], "ids": [0, 1], "weights": [1.0, 1.0]}
    return {f"{kind}_{key}": value for key, value in values.items()}


@pytest.mark.parametrize("x", [["k"], [2, "k"], [2, 3, "k"]])
def test_feature_extraction(x):
    mixed(agree_ml("ArrayFeatureExtractor", x, Input(["n"], "int64", (2, 2)), dims={"k": (0, 4)}))


def test_preprocessing():
    agree_ml("Binarizer")
    agree_ml("Normalizer", norm="L2")
    mixed(agree_ml("Scaler", scale=[1.0, 2.0], offset=[0.0, 0.0]))
    agree_ml("Scaler", Input(["n", "k"], "int64"), scale=[1.0], offset=[0.0])
    other = Departure("Imputer", lambda n, k: k != 2)
    mixed(agree_ml("Imputer", imputed_value_floats=[1.0, 2.0], departs=[other]))
    agree_ml("FeatureVectorizer", ["n", "k"], ["n", 2], inputdimensions=[3, 2])


def test_encoders():
    numbers, words = Input(["n", "k"], "int64"), Input(["n", "k"], "object")
    agree_ml("OneHotEncoder", numbers, cats_int64s=[0, 1, 5])
    for x in (numbers, words):
        agree_ml("CategoryMapper", x, cats_int64s=[1], cats_strings=["a"], default_int64=0, default_string="")
        agree_ml("LabelEncoder", x, version=1, classes_strings=["a"], default_int64=0, default_string="")
    agree_ml("LabelEncoder", words, keys_strings=["a"], values_int64s=[3])
    agree_ml("LabelEncoder", numbers, keys_int64s=[1], values_floats=[3.0])
    agree_ml("LabelEncoder", numbers, keys_int64s=[1], values_strings=["a"])


FEWER = Departure("LinearRegressor", lambda n, k: k < 2)


def test_regressors():
    mixed(agree_ml("LinearRegressor", coefficients=[1.0] * 6, intercepts=[0.0] * 3, targets=3, departs=[FEWER]))
    kernel = {"rho": [0.0], "kernel_params": [1.0, 0.0, 2.0], "kernel_type": "RBF"}
    mixed(agree_ml("SVMRegressor", coefficients=[1.0] * 3, support_vectors=[1.0] * 6, n_supports=3, **kernel))
    mixed(agree_ml("TreeEnsembleRegressor", n_targets=2, **STUMP, **leaves("target")))


@pytest.mark.parametrize("labels", LABELS)
def test_classifiers(labels):
    linear = {"coefficients": [1.0] * 6, "intercepts": [0.0] * 3}
    mixed(agree_ml("LinearClassifier", outputs=2, departs=[FEWER], **linear, **labels))
    trees = {key.replace("ints", "int64s"): value for key, value in labels.items()}
    mixed(agree_ml("TreeEnsembleClassifier", outputs=2, **STUMP, **leaves("class"), **trees))
    mixed(agree_ml("ZipMap", **trees))


def test_a_binary_classifier_has_two_scores():
    linear = {"coefficients": [1.0] * 2, "intercepts": [0.0], "classlabels_ints": [0, 1]}
    mixed(agree_ml("LinearClassifier", outputs=2, departs=[FEWER], **linear))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("probable", [False, True])
def test_support_vector_classifiers(classes, probable):
    pairs = [0.5] * (classes * (classes - 1) // 2)
    attributes = {
        "classlabels_ints": list(range(classes)),
        "vectors_per_class": [1] * classes,
        "support_vectors": [1.0] * (2 * classes),
        "coefficients": [1.0] * (classes * (classes - 1)),
        "kernel_params": [1.0, 0.0, 2.0],
        "rho": pairs,
    }
    mixed(
        agree_ml("SVMClassifier", outputs=2, **attributes, **({"prob_a": pairs, "prob_b": pairs} if probable else {}))
    )


def test_tree_ensemble():
    tensor = onnx.numpy_helper.from_array
    attributes = {
        **dict.fromkeys(("tree_roots", "nodes_truenodeids"), (0,)),
        **dict.fromkeys(("nodes_trueleafs", "nodes_falseleafs", "nodes_falsenodeids"), (1,)),
        "nodes_featureids": [2],
        "nodes_modes": tensor(np.zeros(1, "uint8")),
        "nodes_splits": tensor(np.ones(1, "f")),
        "leaf_targetids": [0, 1],
        "leaf_weights": tensor(np.ones(2, "f")),
    }
    mixed(agree_ml("TreeEnsemble", version=5, n_targets=2, **attributes))
