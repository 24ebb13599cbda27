"""`python -m benchmarks.tools TOOL FILE` does a tool's work, and prints how long that took once it was imported."""

import sys
import time


def shapez3():
    import pkgutil
    from importlib import import_module

    import z3  # noqa: F401

    import shapez3
    from shapez3.dialects.onnx.proto import classes

    classes()
    for found in pkgutil.walk_packages(shapez3.__path__, "shapez3."):
        if not found.name.startswith(("shapez3.report.html", "shapez3.frontends.torch.")):
            import_module(found.name)
    return shapez3.check


def symbolic_shape_infer():
    import onnx
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    return lambda path: SymbolicShapeInference.infer_shapes(onnx.load(path, load_external_data=False), auto_merge=True)


def onnx_shape_inference():
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    return lambda path: infer_symbolic_shapes(onnx_ir.load(path))


def torch_export():
    from benchmarks.models import MODELS, traced

    return lambda name: traced(*MODELS[name]())


if __name__ == "__main__":
    work = globals()[sys.argv[1]]()
    start = time.perf_counter()
    try:
        work(sys.argv[2])
    finally:
        print(f"\n{time.perf_counter() - start}")
