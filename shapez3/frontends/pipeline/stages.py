"""A model as an op of a graph."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from shapez3.contract.body import Body, Call, Outcome, Signature
from shapez3.contract.boundary import declared_dtype, resolve_claims
from shapez3.contract.contract import Contract
from shapez3.contract.declarations import TensorDeclaration
from shapez3.contract.interface import Interface
from shapez3.contract.names import matching, nearest, with_identifiers
from shapez3.dialects.registry import Op
from shapez3.frontends.pipeline.binding import called_contract
from shapez3.frontends.pipeline.invoking import followed, invoke
from shapez3.language.arithmetic import Arithmetic, Value, describe, mismatch
from shapez3.language.blocks import Outputs, Stage, group_of
from shapez3.language.nodes import Text
from shapez3.language.resolver import Resolver
from shapez3.language.syntax import Term, names_in
from shapez3.symbolic import Cond, Expr, ite
from shapez3.trace.diagnostics import InputError, Location, Notice
from shapez3.trace.dtypes import DType
from shapez3.trace.program import FixStyle
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, require
from shapez3.values.inputs import declare_input


class _Stage(Stage):
    def __init__(self, key: Text, signature: Signature, inputs: Sequence[str], dims: Collection[str] = ()) -> None:
        """`inputs` are in the order of a call by position. A call may give `dims` by name."""
        self.name, self.key = key.text, key
        self._signature, self._inputs, self._dims = signature, inputs, dims
        self._required = signature.required_inputs

    def bind(self, call: Term) -> dict[str, Term]:
        places = [each for each in call.parts if each.kind != "keyword"]
        if len(places) > len(self._inputs):
            message = f"`{self.name}` takes at most {len(self._inputs)} operands by position, not {len(places)}"
            raise InputError(message, places[len(self._inputs)].location, f"it takes {', '.join(self._inputs)}")
        bound, spellings = dict(zip(self._inputs, places)), with_identifiers(self._inputs)
        given = set(bound)
        for keyword in call.parts[len(places) :]:
            name = spellings.get(keyword.value, keyword.value)
            members = group_of(name, self._inputs) or [name]
            if members[0] not in (*self._inputs, *self._dims) and name not in self._signature.optional_inputs:
                hint = nearest(name, [each for each in spellings if each.isidentifier()], "input")
                raise InputError(f"`{self.name}` has no input `{name}`", keyword.location, hint)
            if twice := given.intersection(members):
                raise InputError(f"`{self.name}` gets `{min(twice)}` twice", keyword.location)
            given.update(members)
            bound[name] = keyword.parts[0]
        if missing := [name for name in self._required if name not in given]:
            message = f"`{self.name}` needs `{missing[0]}`"
            raise InputError(message, call.location, f"it takes {', '.join(self._inputs)}")
        return bound

    def _operands(self, arguments: Mapping[str, Value], prefix: str, place: Location) -> dict[str, Tensor]:
        """A list goes to the inputs of a group, and a number becomes a tensor."""
        operands: dict[str, Tensor] = {}
        for name, value in arguments.items():
            members = group_of(name, self._inputs)
            if isinstance(value, tuple):
                members = members or [f"{name}.{at}" for at in range(len(value)) if self._is_open]
                if len(members) != len(value):
                    wanted = f"{len(members)} tensors" if members else "a tensor"
                    raise InputError(f"`{name}` of `{self.name}` takes {wanted}, not {describe(value)}", place)
                operands |= self._operands(dict(zip(members, value)), prefix, place)
            elif members:
                raise mismatch(f"a list of {len(members)} tensors for `{name}`", value)
            elif isinstance(value, Tensor):
                operands[name] = value
            elif name not in self._dims:
                operands[name] = self._number(name, value, prefix, place)
        return operands

    @property
    def _is_open(self) -> bool:
        return "" in self._signature.optional_inputs

    def _declared(self, name: str) -> TensorDeclaration | None:
        found = next((each for each in self._signature.inputs if each.name == name), None)
        return found and self._signature.complete(found)

    def _number(self, name: str, value: Value, prefix: str, place: Location) -> Tensor:
        """It has the input's dtype, and each of the input's axes has size 1."""
        if not isinstance(value, (int, float, Expr, Cond)):
            raise mismatch(f"a tensor or a number for `{name}`", value)
        declared = self._declared(name)
        natural = DType.BOOL if isinstance(value, (bool, Cond)) else DType.F32 if type(value) is float else DType.I64
        dtype = (declared and declared_dtype(declared)) or natural
        shape = (1,) * len(declared.shape.parts) if declared and declared.shape else ()
        number = ite(value, 1, 0) if isinstance(value, (bool, Cond)) else value
        item = Arithmetic(require).size(number) if dtype.is_discrete else None
        as_float = self._signature.as_float
        if not dtype.is_discrete and as_float and not isinstance(number, float):
            item = as_float(number, dtype)  # type: ignore[arg-type]
        return declare_input(prefix + name, shape, dtype, place, value=[item], op="constant")


class ModelStage(_Stage):
    """A model with no contract. It takes whatever it can run on."""

    notices = ()

    def __init__(self, key: Text, interface: Interface, body: Body) -> None:
        signature = body.signature(interface)
        super().__init__(key, signature, signature.input_names)
        self._interface, self._body = interface, body

    @property
    def files_read(self) -> Sequence[str | Path]:
        return self._body.files_read

    def call(self, arguments: Mapping[str, Value], dims: Mapping[str, Value], path: str, place: Location) -> Outputs:
        prefix = f"{path}/"
        inputs = self._operands(arguments, prefix, place)
        with blaming(path, self.name, place, list(inputs.values())):
            return followed(invoke(self._body, Call(self._interface, inputs, {}, {}, prefix)).outputs)


class ContractStage(_Stage):
    """A spec or a contract, all of whose terms hold at each call."""

    def __init__(self, key: Text, contract: Contract) -> None:
        inputs = [each.name for each in contract.interface.inputs]
        super().__init__(key, contract.signature, inputs, [dim.name for dim in contract.dims if dim.name not in inputs])
        self._contract = contract
        self._required = [name for name in inputs if not contract.can_make(name)]
        self.notices = [each for each in contract.notices if each.code not in ("unused-dim", "undeclared-dim")]

    @property
    def files_read(self) -> Sequence[str | Path]:
        return self._contract.files_read

    @property
    def _is_open(self) -> bool:
        return False

    def _declared(self, name: str) -> TensorDeclaration | None:
        return next((each for each in self._contract.interface.inputs if each.name == name), None)

    def call(self, arguments: Mapping[str, Value], dims: Mapping[str, Value], path: str, place: Location) -> Outputs:
        prefix, arithmetic = f"{path}/", Arithmetic(require)
        inputs = self._operands(arguments, prefix, place)
        sizes = {name: arithmetic.size(value) for name, value in arguments.items() if name in self._dims}
        with blaming(path, self.name, place, list(inputs.values())):
            return followed(called_contract(self._contract, inputs, sizes, dims, prefix).outputs)


class ContractBody:
    """A spec or a contract as the `model` of another."""

    confirm = None
    fix_style: FixStyle = "yaml"

    def __init__(self, contract: Contract) -> None:
        self._contract = contract

    @property
    def files_read(self) -> Sequence[str | Path]:
        return self._contract.files_read

    def is_exported(self, location: Location) -> bool:
        return False

    def signature(self, interface: Interface) -> Signature:
        own = {each.name: each for each in self._contract.interface.inputs}
        for given in interface.inputs:
            matching(given.name, own, "input", given.key.location)

        def complete(given: TensorDeclaration) -> TensorDeclaration:
            if given.shape is None:
                raise InputError(f"`{given.name}` has no shape", given.key.location, "give one, as in `[batch, 3]`")
            return replace(given, dtype=given.dtype or own[given.name].dtype)

        required = [name for name in own if not self._contract.can_make(name)]
        return Signature((), own, complete, input_names=list(own), required_inputs=required)

    def link(self, interface: Interface, dims: Collection[str], ops: Mapping[str, Op]) -> list[Notice]:
        given = {each.name for each in interface.inputs}
        for name in self.signature(interface).required_inputs:
            if name not in given:
                raise InputError(f"the model needs `{name}`", Location(interface.file), "declare it under `inputs`")
        claims = (*interface.asserts, *(each.shape for each in interface.outputs if each.shape))
        resolve_claims(interface, Resolver({*dims, *(name.value for term in claims for name in names_in(term))}))
        return []

    def walk(self, call: Call) -> Outcome:
        with blaming(f"{call.prefix}contract", "model", Location(self._contract.file), list(call.inputs.values())):
            return called_contract(self._contract, call.inputs, {}, call.dims, call.prefix)
