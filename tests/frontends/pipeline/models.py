"""Small ONNX models, and real loops over them in ONNX Runtime."""

import itertools

import numpy as np
import onnx
import onnxruntime
import yaml

import shapez3

onnxruntime.set_default_logger_severity(4)


def save(folder, name, text, **weights):
    """A model from ONNX's text form, in which `__` stands for a dot in a name. A tuple is the shape of a weight."""
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> model {text}')
    for key, value in weights.items():
        array = np.ones(value, np.float32) if isinstance(value, tuple) else np.array(value)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, key))
    _with_dots(model.graph)
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    onnx.save(model, folder / f"{name}.onnx")
    return runner(folder / f"{name}.onnx")


def _with_dots(graph):
    for each in (*graph.input, *graph.output):
        each.name = each.name.replace("__", ".")
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [each.replace("__", ".") for each in names]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _with_dots(attribute.g)


def runner(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    names = [each.name for each in session.get_outputs()]

    def run(inputs):
        try:
            return dict(zip(names, session.run(None, inputs)))
        except Exception as error:
            raise FailedError(str(error)) from None

    return run


class FailedError(Exception):
    """A real run did."""


def zeros(*shape):
    return np.zeros(shape, np.float32)


def ones(*shape):
    return np.ones(shape, np.int64)


def write(folder, text, name="contract"):
    path = folder / f"{name}.yaml"
    path.write_text(text if isinstance(text, str) else yaml.safe_dump(text, sort_keys=False))
    return path


def evaluate(size, dims):
    return eval(size, {"min": min, "max": max}, dict(dims)) if isinstance(size, str) else size


def compare(path, real, grid, *, may_be_unknown=False, **options):
    """Hold `check` and `bounds` against `real(**dims)`, which gives the outputs, at each point. Gives the check.

    The grid is the file's whole domain.
    """
    checked, valid = shapez3.check(path, **options), shapez3.bounds(path, **options)
    assert may_be_unknown or (checked.verdict != "unknown" and valid.exact), (str(checked), str(valid))
    failing = []
    for sizes in itertools.product(*grid.values()):
        dims = dict(zip(grid, sizes))
        try:
            outputs = real(**dims)
        except FailedError:
            outputs = None
            failing.append(dims)
        allowed = bool(evaluate(valid.condition, dims))
        assert allowed == (outputs is not None) or not (valid.exact or allowed), (dims, valid.condition)
        for name, value in outputs.items() if outputs and checked.verdict != "unknown" else ():
            shape = checked.outputs[name].shape
            sizes = [evaluate(size, dims) for size in shape]
            assert [b if a is None else a for a, b in zip(sizes, value.shape, strict=True)] == [*value.shape], dims
            assert may_be_unknown or None not in sizes
    assert checked.verdict != ("proved" if failing else "refuted")
    if checked.verdict == "refuted":
        assert checked.counterexample in failing
        assert not checked.minimal or sum(checked.counterexample.values()) == min(sum(d.values()) for d in failing)
    return checked


def joined(a, b):
    try:
        return a + b
    except ValueError as error:
        raise FailedError from error
