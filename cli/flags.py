"""The flags that change a model's interface, from text to overrides."""

from collections.abc import Sequence
from typing import NamedTuple

from shapez3.contract.overrides import Overrides, Setting, option_text
from shapez3.contract.setup import typed_text
from shapez3.trace.diagnostics import InputError


class Flags(NamedTuple):
    """As the user typed them."""

    dims: Sequence[str] | None = None
    assume: Sequence[str] | None = None
    asserts: Sequence[str] | None = None
    inputs: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    values: Sequence[str] | None = None
    runtime: str | None = None
    args: Sequence[str] | None = None
    constants: Sequence[str] | None = None
    training: bool | None = None
    run_code: bool = False

    def parsed(self) -> Overrides:
        return Overrides(
            dims=[_setting("--dim", text, "seq=1..512") for text in self.dims or ()],
            assume=self.assume or (),
            asserts=self.asserts or (),
            inputs=[_setting("--input", text, "images=[batch,3,H,W]") for text in self.inputs or ()],
            ignore=self.ignore or (),
            values=[_setting("--value", text, "sr=16000") for text in self.values or ()],
            runtime=self.runtime,
            args=[_typed_setting("--arg", text, "width=8") for text in self.args or ()],
            constants=[_typed_setting("--constant", text, "causal=true") for text in self.constants or ()],
            training=self.training,
            run_code=self.run_code,
        )


def _typed_setting(flag: str, text: str, example: str) -> Setting:
    name, value = _setting(flag, text, example)
    return name, typed_text(flag, value.strip())


def _setting(flag: str, text: str, example: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"`{text}` is not NAME=VALUE", option_text(flag, text).location, f"as in `{flag} {example}`")
    return name, value
