"""A body that is called again and again, each call fed by the one before."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from shapez3.contract.body import Body, Call, Outcome, Signature
from shapez3.contract.boundary import resolve_tensor
from shapez3.contract.declarations import TensorDeclaration, names_used_by
from shapez3.contract.interface import Interface
from shapez3.contract.loop_section import Feeds, LoopDeclaration, terms_of
from shapez3.contract.names import assigned, captures, with_identifiers
from shapez3.dialects.registry import Op
from shapez3.frontends.pipeline.calls import Calls, Plan
from shapez3.frontends.pipeline.feeds import Feed
from shapez3.language.arithmetic import Arithmetic
from shapez3.language.evaluator import Evaluator
from shapez3.language.resolver import Resolver
from shapez3.language.syntax import Term, names_in
from shapez3.trace.diagnostics import InputError, Location, Notice
from shapez3.trace.program import FixStyle
from shapez3.trace.tracer import blaming, limit, require


class LoopBody:
    confirm = None
    fix_style: FixStyle = "yaml"

    def __init__(self, declared: LoopDeclaration, bodies: tuple[Body, Body], names: tuple[str, str]) -> None:
        """The first of the `bodies` makes the first call, and the second all others. Mostly they are one."""
        self.declared, self._bodies, self._names = declared, bodies, names
        self._plans: dict[int, tuple[Interface, Plan]] = {}  # by the id of each interface that it was linked to

    @property
    def files_read(self) -> list[str | Path]:
        return [file for body in self._bodies for file in body.files_read]

    def is_exported(self, location: Location) -> bool:
        return False  # the contract says what each input is, so no size has two names

    def signature(self, interface: Interface) -> Signature:
        declared, first = self.declared, self._bodies[0].signature(interface)
        terms = [declared.calls, *(term for dim in declared.dims for term in terms_of(dim))]
        used = [name.value for term in terms for name in names_in(term)]
        used += [name.value for each in declared.inputs for name in names_used_by(each)]
        used += [word for _, text in (*declared.feed, *declared.keep) for word in re.findall(r"\w+", text.text)]
        return replace(first, dims=[*declared.dims, *first.dims], dims_read=used, loop=self.declared)

    def link(self, interface: Interface, dims: Collection[str], ops: Mapping[str, Op]) -> Sequence[Notice]:
        declared, (first, later) = self.declared, self._bodies
        notices = first.link(interface, dims, ops)
        Resolver(dims).resolve(declared.calls)
        if declared.index and declared.index.text in dims:
            hint = "only the loop can use its index, and `inputs` are those of the first call, whose number is 0"
            raise InputError(f"`{declared.index.text}` is both the index and a dim", declared.index.location, hint)
        changing = {dim.name for dim in declared.dims}
        for dim in interface.dims:
            for name in names_in(dim.form) if isinstance(dim.form, Term) else ():
                if name.value in changing:
                    message = f"`{dim.name}` is derived from `{name.value}`, which differs from call to call"
                    raise InputError(message, name.location, "write the expression in the shapes that need it")
        sizes = {*dims, *([declared.index.text] if declared.index else [])}
        for dim in declared.dims:
            for term in terms_of(dim):
                Resolver(sizes).resolve(term)
            sizes.add(dim.name)
        bare = replace(interface, inputs=interface.inputs if later is first else (), outputs=(), asserts=())
        signature = later.signature(bare)
        plan = self._planned(interface, signature)
        given = [*plan.unchanged, *(feed.input for feed in (*plan.fed, *plan.kept))]
        for each in plan.fresh:
            resolve_tensor(each, Resolver({*sizes, *with_identifiers(given)}))
        given += [each.name for each in plan.fresh]
        for needed in signature.required_inputs if later is not first else ():
            if needed not in given and not any(each.startswith(f"{needed}.") for each in given):
                hint = "give it under the loop's `inputs`, `feed` or `keep`"
                raise InputError(f"the later calls need `{needed}`", declared.key.location, hint)
        self._plans[id(interface)] = interface, plan
        return notices

    def _planned(self, interface: Interface, signature: Signature) -> Plan:
        declared, first = self.declared, {each.name: each for each in interface.inputs}
        written = [*((each.name, each.key) for each in declared.inputs), *((k.text, k) for k, _ in declared.feed)]
        written += [(key.text, key) for key, _ in declared.keep]
        known = first if self._bodies[0] is self._bodies[1] else signature.input_names
        names = [*dict.fromkeys([*known, *(name for name, _ in written if _may_add(name, signature))])]
        for at, (name, key) in enumerate(written):
            if earlier := next((other for text, other in written[:at] if text == name), None):
                message = f"the loop says twice what `{name}` takes"
                raise InputError(message, key.location, "keep one of them", [earlier.location])
        patterns = assigned(((name, key.location) for name, key in written), names, "input")

        def feeds(entries: Feeds) -> list[Feed]:
            return [
                Feed(name, key, text, captures(key.text, name) or ())
                for key, text in entries
                for name in names
                if patterns.get(name) == key.text
            ]

        fresh = [
            signature.complete(_filled_in(replace(each, name=name), first.get(name)))
            for each in declared.inputs
            for name in names
            if patterns.get(name) == each.name
        ]
        others = [each for name, each in first.items() if name in names and name not in patterns]
        changing = {dim.name for dim in declared.dims}
        fresh += [each for each in others if any(name.value in changing for name in names_used_by(each))]
        unchanged = [each.name for each in others if not any(each is other for other in fresh)]
        later = interface if self._bodies[0] is self._bodies[1] else replace(interface, inputs=())
        return Plan(
            declared, self._bodies, self._names, later, signature.as_float, fresh,
            feeds(declared.feed), feeds(declared.keep), unchanged,
        )  # fmt: skip

    def walk(self, call: Call) -> Outcome:
        declared = self.declared
        with blaming(f"{call.prefix}loop", "loop", declared.calls.location):
            count = Evaluator(dict(call.dims), Arithmetic(require)).size(declared.calls)
            reason = "the loop can make no call, and then has no outputs"
            limit(count >= 1, "not-followed", reason, f"assume `{declared.calls.text} >= 1`")
            return Calls(self._plans[id(call.interface)][1], call, count).run()


def _may_add(name: str, signature: Signature) -> bool:
    """Whether the later calls can have an input that the first has not."""
    return "*" not in name and name in signature.optional_inputs


def _filled_in(later: TensorDeclaration, first: TensorDeclaration | None) -> TensorDeclaration:
    """An input keeps the shape, the dtype and the layout of the first call, unless it is given others."""
    if first is None:
        return later
    return replace(
        later, shape=later.shape or first.shape, dtype=later.dtype or first.dtype, layout=later.layout or first.layout
    )
