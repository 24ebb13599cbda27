"""A file's dims: which are free and over what values, how the others are derived, and what is assumed of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NoReturn

from shapez3.contract.declarations import DimDeclaration, Range
from shapez3.contract.interface import Interface
from shapez3.language.arithmetic import Arithmetic, Value
from shapez3.language.evaluator import Evaluator
from shapez3.language.ordering import in_order
from shapez3.language.resolver import CONSTANTS, Resolver
from shapez3.language.syntax import Term, names_in
from shapez3.symbolic import Size, Truth, all_of, implies
from shapez3.trace.diagnostics import InputError, Notice, suggestion
from shapez3.trace.program import Assumption, Dim
from shapez3.trace.tracer import blaming, require
from shapez3.trace.walk import Unsupported, current


class Dims:
    def __init__(self, interface: Interface, tensors: Iterable[str]) -> None:
        """`tensors` are the names that are taken by what is not a dim."""
        self.notices: list[Notice] = []
        self._hidden = set(tensors), "only dims can; a condition on a tensor goes under `assert`"
        written = {dim.name: dim for dim in interface.dims}
        self._add_undeclared(written, interface)
        for override in interface.dim_overrides:
            if override.name not in written:
                hint = suggestion(override.name, written) or f"the dims are {', '.join(written) or 'none'}"
                raise InputError(f"there is no dim `{override.name}`", override.key.location, hint)
        declared = written | {dim.name: dim for dim in interface.dim_overrides}
        self.names = declared.keys()
        self.resolver = Resolver(self.names, hidden=self._hidden)
        self._needs = {dim: self._resolve(dim) for dim in dict.fromkeys([*written.values(), *declared.values()])}
        self._declared = declared
        self._derived = self._in_order([dim for dim in declared.values() if isinstance(dim.form, Term)])
        self._constants = self._constant_names()
        self.free: list[Dim] = []
        self.pinned: dict[str, Dim] = {}
        for name, dim in declared.items():
            if not isinstance(dim.form, Term):
                self.free.append(self._free(dim))
            elif name in self._constants and not isinstance(written[name].form, Term):
                self.free.append(self._free(DimDeclaration(name, Range(dim.form, dim.form), dim.key, dim.node)))
                self.pinned[name] = self._free(written[name])
        self._derived = [(dim, term) for dim, term in self._derived if dim.name not in self.pinned]
        self._assumed = [(term, self.resolver.uses(term)) for term in interface.assume]

    def _add_undeclared(self, written: dict[str, DimDeclaration], interface: Interface) -> None:
        for tensor in (*interface.inputs, *interface.params):
            for term in names_in(tensor.shape) if tensor.shape else ():
                name = term.value
                if name == "_":
                    raise InputError("`_` is for the shapes of outputs", term.location, "give this size a name")
                if name in written or name in CONSTANTS or name in self._hidden[0]:
                    continue
                written[name] = DimDeclaration(name, Range(None, None), term, term)
                if interface.dims and all(name != dim.name for dim in interface.dim_overrides):
                    hint = suggestion(name, [dim.name for dim in interface.dims]) or f"declare `{name}: 1..`"
                    message = f"`{name}` is not declared under `dims`, so it is a free dim over 1.."
                    self.notices.append(Notice("undeclared-dim", message, tensor.name, term.location, hint))

    def _resolve(self, dim: DimDeclaration) -> list[str]:
        form = dim.form
        terms = (form.low, form.high, form.multiple_of) if isinstance(form, Range) else form
        return [
            name
            for term in (terms if isinstance(terms, tuple) else (terms,))
            if term
            for name in self.resolver.uses(term)
        ]

    def _in_order(self, dims: list[DimDeclaration]) -> list[tuple[DimDeclaration, Term]]:
        places = {dim.name: at for at, dim in enumerate(dims)}
        needs = [[places[name] for name in self._needs[dim] if name in places] for dim in dims]
        order = in_order(needs, lambda at: (dims[at].name, dims[at].key.location), "give one of them a range or a size")
        return [(dims[at], form) for at in order if isinstance(form := dims[at].form, Term)]

    def _constant_names(self) -> set[str]:
        constants: set[str] = set()
        for dim, _ in self._derived:
            if constants.issuperset(self._needs[dim]):
                constants.add(dim.name)
        return constants

    def stood_on(self, names: Iterable[str]) -> set[str]:
        """These dims, and those that they are derived from."""
        found: set[str] = set()
        pending = [name for name in names if name in self._declared]
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self._needs[self._declared[name]]
        return found

    def _derive(self, names: Iterable[str], evaluator: Evaluator) -> None:
        """Add to the evaluator's scope the derived dims that these names stand on, and no others."""
        needed = self.stood_on(name for name in names if name not in evaluator.scope) - evaluator.scope.keys()
        for dim, term in self._derived if needed else ():
            if dim.name in needed:
                evaluator.scope[dim.name] = evaluator.size(term)

    def _constant(self, term: Term) -> int:
        names = [used.value for used in names_in(term)]
        for name in names:
            if name not in self._constants:
                hint = f"give the range constant ends, and put the condition on `{name}` under `assume`"
                raise InputError(f"`{name}` is not a constant", term.location, hint)

        def insist(condition: Truth, code: str, template: str, *arguments: object) -> None:
            if condition is False:
                raise InputError(template.format(*arguments), term.location)

        evaluator = Evaluator({}, Arithmetic(insist))
        try:
            self._derive(names, evaluator)
            value = evaluator.size(term)
        except Unsupported as stop:
            raise InputError(stop.reason, term.location, stop.hint) from None
        assert isinstance(value, int)
        return value

    def _free(self, dim: DimDeclaration) -> Dim:
        def refuse_dim(problem: str, hint: str) -> NoReturn:
            raise InputError(f"the dim `{dim.name}` {problem}", dim.node.location, hint)

        form, choices, step = dim.form, None, 1
        if isinstance(form, Range):
            low = self._constant(form.low) if form.low else 1
            high = self._constant(form.high) if form.high else None
            step = self._constant(form.multiple_of) if form.multiple_of else 1
        else:
            assert isinstance(form, tuple)
            choices = tuple(sorted(set(map(self._constant, form))))
            low, high = choices[0], choices[-1]
        if low < 0:
            refuse_dim("is free, so it cannot be negative", "derive a negative value from a free dim: `offset: n - 8`")
        if step < 1:
            refuse_dim(f"cannot be a multiple of {step}", "`multiple_of` is at least 1")
        if high is not None and high < low:
            refuse_dim(f"has the empty range {low}..{high}", f"the lower end comes first: `{high}..{low}`")
        first, last = low + -low % step, None if high is None else high - high % step
        if last is not None and last < first:
            refuse_dim(f"has no multiple of {step} in {low}..{high}", "widen the range")
        return Dim(dim.name, first, last, step, choices, dim.node.location)

    def values(self, sizes: Mapping[str, Size]) -> dict[str, Value]:
        """Every dim's value. What a derived dim needs to hold is an obligation of the current walk."""
        evaluator = Evaluator(dict(sizes), Arithmetic(require))
        for dim, term in self._derived:
            with blaming(dim.name, "dim", term.location):
                evaluator.scope[dim.name] = evaluator.size(term)
        return evaluator.scope

    def derived(self, sizes: Mapping[str, Size]) -> dict[str, Size]:
        """The derived dims, with no regard to whether they can be worked out: the walk sees to that."""
        evaluator = Evaluator(dict(sizes), Arithmetic(lambda *obligation: None))
        derived = {}
        for dim, term in self._derived:
            derived[dim.name] = evaluator.scope[dim.name] = evaluator.size(term)
        return derived

    def size_of(self, term: Term, sizes: Mapping[str, Size]) -> Size:
        """The value of a term, given the free dims that it stands on. It records no obligation."""
        evaluator = Evaluator(dict(sizes), Arithmetic(lambda *unchecked: None))
        self._derive((name.value for name in names_in(term)), evaluator)
        return evaluator.size(term)

    def assumptions(self, sizes: Mapping[str, Size]) -> list[Assumption]:
        """An assumption does not hold where it divides by zero. A derived dim's own divisions are left to be proved."""
        defined: list[Truth] = []

        def note(condition: Truth, *message: object) -> None:
            defined.append(implies(current().scope, condition))

        evaluator = Evaluator(dict(sizes), Arithmetic(note))
        assumptions = []
        for term, names in self._assumed:
            try:
                self._derive(names, evaluator)
                defined.clear()
                condition = evaluator.truth(term)
            except Unsupported as stop:
                raise InputError(f"cannot assume this: {stop.reason}", term.location, stop.hint) from None
            assumptions.append(Assumption(all_of((*defined, condition)), term.text, term.location))
        return assumptions
