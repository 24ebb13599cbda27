"""An ONNX model as a program, with no contract: each named size of its inputs is a free dim."""

from shapez3.frontends.onnx.model import Model
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import publish_output
from shapez3.trace.walk import current
from shapez3.values.inputs import declare_input
from tests.programs import FunctionProgram


def size_of(size, sizes):
    """A size that a test wrote as an integer, a dim, or an expression over dims."""
    if not isinstance(size, str):
        return size
    return sizes[size] if size in sizes else eval(size, {}, dict(sizes))


def program_of(proto, values=None, runtime="onnxruntime", **dims):
    """Each dim is `(low, high)`. `values` bounds integer inputs, by name."""
    model = Model(proto, "<test>", None)

    def body(**sizes):
        current().runtime = runtime
        inputs = {
            each.name: declare_input(
                each.name,
                tuple(size_of(size, sizes) for size in each.shape),
                each.dtype,
                None,
                values=(values or {}).get(each.name),
            )
            for each in model.inputs
            if each.dtype and each.shape is not None
        }
        results = model.run(inputs, sizes)
        for name in (each.name for each in proto.graph.output):
            publish_output(name, results[name] if isinstance(results[name], Tensor) else None)

    program = FunctionProgram(body, **dims)
    program.is_exported = model.location.__eq__
    return program
