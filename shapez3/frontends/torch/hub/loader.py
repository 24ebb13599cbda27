"""From `hf:NAME` to a subject. This file alone can be imported without transformers."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from shapez3.contract.interface import Interface
from shapez3.contract.setup import Setup
from shapez3.frontends.torch.naming import Target
from shapez3.frontends.torch.subject import Subject
from shapez3.trace.diagnostics import InputError

_NO_KERNELS = "USE_HUB_KERNELS"  # transformers would fetch compiled kernels from the hub, and run them
_EXTRA = 'install the `hf` extra: `pip install "shapez3[hf]"`, or in a clone `pip install ".[hf]"`'


def published_subject(target: Target, setup: Setup, interface: Interface, inputs: Collection[str]) -> Subject:
    """`inputs` are the names of those that the user declares."""
    place = target.location
    with _without_hub_kernels():
        try:
            import transformers
        except ImportError as error:
            raise InputError(f"`hf:` needs transformers, which cannot be imported: {error}", place, _EXTRA) from None
        if int(transformers.__version__.partition(".")[0]) < 5:
            raise InputError(f"`hf:` needs transformers 5 or later, not {transformers.__version__}", place, _EXTRA)
        from shapez3.frontends.torch.hub import cache
        from shapez3.frontends.torch.hub.architecture import built_model
        from shapez3.frontends.torch.hub.configuration import configuration_file
        from shapez3.frontends.torch.hub.inputs import DIMS, default_inputs

        file = configuration_file(target)
        model = built_model(file, setup, place)
        defaults = default_inputs(model)
        if not (defaults or inputs):
            hint = "give them, as in `--input NAME=[batch,8]`"
            raise InputError(f"cannot tell the inputs of `{type(model).__name__}`", place, hint)
        dims = [*(each.name for each in interface.dims), *(name.strip() for name, _ in interface.overrides.dims)]
        model.register_forward_hook(cache.keep_cache)
        subject, argument = Subject(model, inputs=defaults, dims=DIMS, files=[file]), cache.argument_of(model)
        if argument in setup.constants or not ("past" in dims or argument in inputs):
            return subject
        filled = cache.FilledCache(model, place)
        return replace(subject, inputs=defaults | {filled.argument: cache.PLACEHOLDER}, arguments=filled)


@contextmanager
def _without_hub_kernels() -> Iterator[None]:
    before = os.environ.get(_NO_KERNELS)
    os.environ[_NO_KERNELS] = "0"
    try:
        yield
    finally:
        del os.environ[_NO_KERNELS]
        if before is not None:
            os.environ[_NO_KERNELS] = before
