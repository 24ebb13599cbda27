"""From the shapes of a model's inputs to its dims. Each emitted guard holds a copy of this, less the import."""

from shapez3.symbolic.standalone import ShapeError, ValidSizes, _integer

_Axis = tuple[str, str]  # a size in words, and as a formula
_Shapes = dict[str, tuple[int, ...] | list[int] | int]


def require_shapes(valid: ValidSizes, inputs: dict[str, list[_Axis]], given: _Shapes) -> None:
    shapes = {name: each for name, each in given.items() if name in inputs and isinstance(each, (tuple, list))}
    if missing := [name for name in inputs if name not in shapes]:
        raise TypeError(f"give the shape of `{missing[0]}`, as a tuple or a list")
    if strangers := given.keys() - {*inputs, *valid.dims, *valid.derived}:
        raise TypeError(f"there is no input `{min(strangers)}`; there are {', '.join(inputs) or 'none'}")
    free, derived = valid.parted({name: _integer(name, each) for name, each in given.items() if name not in inputs})
    equations = valid.equations(derived)
    for name, axes in inputs.items():
        shape = [_integer(f"each size of `{name}`", size) for size in shapes[name]]
        misfit = f"`{name}` is {shape}, and must be [{', '.join(words for words, _ in axes)}]"
        if len(shape) != len(axes):
            raise ShapeError(misfit)
        for size, (_, formula) in zip(shape, axes):
            if formula in valid.dims and formula not in free:
                free[formula] = size
            elif str(size) != str(free.get(formula, formula)):
                equations.append((misfit, f"{formula} {size} =="))
    valid.require(free, equations)
