"""A shape checker for tensor programs: a proof for every size, or the smallest size that fails."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shapez3.api import (
        BoundsResult,
        CheckResult,
        CostResult,
        DType,
        InputError,
        Problem,
        ShapesResult,
        Size,
        Sizes,
        Tensor,
        bounds,
        check,
        check_many,
        cost,
        diff,
        emit,
        op,
        require,
        shapes,
    )
    from shapez3.deployment.results import DiffResult, EmitResult
    from shapez3.version import __version__ as __version__

__all__ = [
    "BoundsResult",
    "CheckResult",
    "CostResult",
    "DType",
    "DiffResult",
    "EmitResult",
    "InputError",
    "Problem",
    "ShapesResult",
    "Size",
    "Sizes",
    "Tensor",
    "bounds",
    "check",
    "check_many",
    "cost",
    "diff",
    "emit",
    "op",
    "require",
    "shapes",
]


def __getattr__(name: str) -> Any:
    """The engine is loaded when it is first used, so that importing the package costs nothing."""
    if name == "__version__":
        return import_module("shapez3.version").__version__
    if name not in __all__:
        raise AttributeError(f"module 'shapez3' has no attribute {name!r}")
    if name in ("DiffResult", "EmitResult"):
        return getattr(import_module("shapez3.deployment.results"), name)
    # A server that only unpickles a result should not load the solver.
    return getattr(import_module("shapez3.results.data" if name.endswith("Result") else "shapez3.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
