"""A set of valid sizes that answers with no solver. It imports nothing, as each emitted guard holds a copy of it."""

# A formula is in postfix: "H 16 % 0 ==" is H % 16 == 0. "@2" repeats the result of its third operator.
# Over a box of sizes it gives an interval. A condition gives (1, 1) if it holds all over the box, (0, 0) if nowhere.
_Interval = tuple[int, int]
_Box = dict[str, _Interval]

_ENDLESS = 2**63 - 1  # no axis is longer
_MOST_BOXES = 200_000
_ARITY = {
    "+": 2, "*": 2, "//": 2, "%": 2, ":min": 2, ":max": 2, ">=": 2, "==": 2, "!=": 2, "&": 2, "|": 2,
    ":isqrt": 1, ":log2": 1, ":if": 3,
}  # fmt: skip


class ShapeError(ValueError):
    """The model is not proved to run at these sizes."""


def _isqrt(number: int) -> int:
    root = max(number, 0)
    while root * root > max(number, 0):
        root = (root + number // root) // 2
    return root


def _divided(operator: str, a: _Interval, b: _Interval) -> _Interval:
    """A divisor of 0 gives 0."""
    if b[0] <= 0 <= b[1]:
        most = 0 if b == (0, 0) else max(map(abs, a if operator == "//" else b))
        return -most, most
    quotients = [x // y for x in a for y in b]
    if operator == "//":
        return min(quotients), max(quotients)
    if b[0] == b[1] and min(quotients) == max(quotients):
        return a[0] % b[0], a[1] % b[0]
    return min(b[0] + 1, 0), max(b[1] - 1, 0)


def _applied(operator: str, operands: list[_Interval]) -> _Interval:
    a, b = operands[0], operands[-1]
    if operator == "+":
        return a[0] + b[0], a[1] + b[1]
    if operator == "*":
        products = [x * y for x in a for y in b]
        return min(products), max(products)
    if operator in ("//", "%"):
        return _divided(operator, a, b)
    if operator in (":min", "&"):
        return min(a[0], b[0]), min(a[1], b[1])
    if operator in (":max", "|"):
        return max(a[0], b[0]), max(a[1], b[1])
    if operator == ">=":
        return int(a[0] >= b[1]), int(a[1] >= b[0])
    if operator in ("==", "!="):
        always, sometimes = int(a[0] == a[1] == b[0] == b[1]), int(a[0] <= b[1] and b[0] <= a[1])
        return (always, sometimes) if operator == "==" else (1 - sometimes, 1 - always)
    if operator == ":isqrt":
        return _isqrt(a[0]), _isqrt(a[1])
    if operator == ":log2":
        return max(a[0] - 1, 0).bit_length(), max(a[1] - 1, 0).bit_length()
    then = operands[1]
    return then if a[0] else b if not a[1] else (min(then[0], b[0]), max(then[1], b[1]))


def _reach(formula: str, box: _Box) -> _Interval:
    stack: list[_Interval] = []
    results: list[_Interval] = []
    for word in formula.split():
        if word in _ARITY:
            results.append(_applied(word, stack[-_ARITY[word] :]))
            stack[-_ARITY[word] :] = results[-1:]
        elif word in box:
            stack.append(box[word])
        else:
            stack.append(results[int(word[1:])] if word[0] == "@" else (int(word), int(word)))
    return stack[0]


def _integer(name: str, size: object) -> int:
    if isinstance(size, bool) or not hasattr(size, "__index__"):
        raise TypeError(f"{name} must be an integer, not {size!r}")
    return int(size.__index__())


def _listed(sizes: dict[str, int]) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())


class ValidSizes:
    """`dims` has the least value, the greatest (None for no limit) and the step of each free dim, and `derived` the
    formulas of the other dims. Each of the `rules` is a condition in words and as a formula."""

    def __init__(
        self, dims: dict[str, tuple[int, int | None, int]], derived: dict[str, str], rules: list[tuple[str, str]]
    ) -> None:
        self.dims, self.derived, self.rules = dims, derived, rules

    def accepts(self, sizes: dict[str, int]) -> bool:
        free, derived = self.parted(sizes)
        try:
            self.require(free, self.equations(derived))
        except ShapeError:
            return False
        return True

    def require(self, free: dict[str, int], equations: list[tuple[str, str]]) -> None:
        """Raise unless the sizes are valid. Dims that are not in `free` take all values that fit the equations."""
        for name, size in free.items():
            low, high, step = self.dims[name]
            if size < low or size > (_ENDLESS if high is None else high) or (size - low) % step:
                steps = f" in steps of {step}" if step > 1 else ""
                raise ShapeError(f"{name} is {size}, and must be in {low}..{'' if high is None else high}{steps}")
        box = self._whole() | {name: (size, size) for name, size in free.items()}
        fitting: list[str] = []
        for words, formula in equations:
            if self._least(box, [*fitting, formula]) is None:
                raise ShapeError(words + f" at {_listed(free)}" * bool(free))
            if _reach(formula, box) != (1, 1):
                fitting.append(formula)
        open_rules = [(words, formula) for words, formula in self.rules if _reach(formula, box) != (1, 1)]
        for words, formula in open_rules:
            if self._least(box, [*fitting, formula]) is None:
                own = {name: free[name] for name in self._dims_in([formula]) if name in free}
                raise ShapeError(f"{_listed(own) or 'these sizes'}: the model needs {words}")
        for _, formula in open_rules:
            if self._least(box, [*fitting, f"{formula} 0 =="]) is not None:
                missing = [name for name in self._dims_in([formula]) if name not in free]
                raise TypeError(f"the answer depends on {', '.join(missing)}")

    def pad_to(self, sizes: dict[str, int]) -> dict[str, int]:
        free, derived = self.parted(sizes)
        floors = [f"{self.derived[name]} {size} >=" for name, size in derived.items()]
        given = {*free, *self._dims_in(floors)}
        box = self._whole()
        for name, size in free.items():
            low, _, step = self.dims[name]
            box[name] = max(low, size + (low - size) % step), box[name][1]
        padded = {name: box[name][0] for name in self.dims if name in given}
        formulas = [*floors, *(formula for _, formula in self.rules), *(f"{name} 0 >=" for name in free)]
        for group in self._groups([each for each in formulas if given.issuperset(self._dims_in([each]))]):
            if (found := self._least(box, group)) is None:
                raise ShapeError(f"no valid sizes are at or above {_listed(sizes)}")
            padded |= found
        point = self._whole() | {name: (size, size) for name, size in padded.items()}
        for formula in formulas:
            names = set(self._dims_in([formula]))
            if names & given and names - given and self._least(point, [f"{formula} 0 =="]) is not None:
                raise TypeError(f"the answer depends on {', '.join(sorted(names - given))}")
        return padded | {name: _reach(self.derived[name], point)[0] for name in derived}

    def parted(self, sizes: dict[str, int]) -> tuple[dict[str, int], dict[str, int]]:
        """The sizes of free dims, and those of derived ones."""
        if strangers := sizes.keys() - {*self.dims, *self.derived}:
            known = ", ".join([*self.dims, *self.derived]) or "none"
            raise TypeError(f"there is no dim `{min(strangers)}`; there are {known}")
        numbers = {name: _integer(name, size) for name, size in sizes.items()}
        free = {name: size for name, size in numbers.items() if name in self.dims}
        return free, {name: size for name, size in numbers.items() if name not in free}

    def equations(self, derived: dict[str, int]) -> list[tuple[str, str]]:
        return [(f"{name} cannot be {size}", f"{self.derived[name]} {size} ==") for name, size in derived.items()]

    def _whole(self) -> _Box:
        return {name: (low, _ENDLESS if high is None else high) for name, (low, high, _) in self.dims.items()}

    def _dims_in(self, formulas: list[str]) -> list[str]:
        words = {word for formula in formulas for word in formula.split()}
        return [name for name in self.dims if name in words]

    def _groups(self, formulas: list[str]) -> list[list[str]]:
        """The formulas in groups that share no dim."""
        groups: list[tuple[set[str], list[str]]] = []
        for formula in formulas:
            names, members = set(self._dims_in([formula])), [formula]
            for group in [each for each in groups if each[0] & names]:
                groups.remove(group)
                names, members = names | group[0], group[1] + members
            groups.append((names, members))
        return [members for _, members in groups]

    def _least(self, box: _Box, conditions: list[str]) -> dict[str, int] | None:
        """The point of the box with the least sum where the conditions hold, by best-first branch and bound."""
        names = self._dims_in(conditions)
        pending = [(0, [box[name][0] for name in names], [box[name][1] for name in names])]
        for _ in range(_MOST_BOXES):
            if not pending:
                return None
            _, lows, highs = pending.pop()
            part = {name: (low, high) for name, low, high in zip(names, lows, highs)}
            if any(low > high for low, high in part.values()) or not all(_reach(each, part)[1] for each in conditions):
                continue
            corner = {name: (low, low) for name, low in zip(names, lows)}
            if lows == highs or all(_reach(each, corner)[0] for each in conditions):
                return dict(zip(names, lows))
            _, at = max((high - low, at) for at, (low, high) in enumerate(part.values()))
            step = self.dims[names[at]][2]
            # Near sizes come first, so a long side is cut at about twice its start.
            cut = lows[at] + min((highs[at] - lows[at]) // 2, lows[at] + 16) // step * step
            upper = [*lows[:at], cut + step, *lows[at + 1 :]]
            pending += [(sum(lows), lows, [*highs[:at], cut, *highs[at + 1 :]]), (sum(upper), upper, highs)]
            pending.sort(reverse=True)
        raise ShapeError(f"the search over {', '.join(names)} was given up: name each dim, nearer to valid sizes")
