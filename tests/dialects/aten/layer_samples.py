"""Compares the layers of `torch.nn` with real calls, on PyTorch's own samples with their sizes set free.

python -m tests.dialects.aten.layer_samples [--only REGEX] [--samples N] [--seed N]
"""

import argparse
import random
import re
import warnings
from collections import Counter

import torch
from torch.nn.utils.rnn import PackedSequence
from torch.testing._internal.common_modules import module_db

from tests.dialects.aten.samples import Case, compare


def outcomes(info, training, count, seed):
    draw = random.Random(f"{seed} {info.name} {training}")
    torch.manual_seed(seed)
    found = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        samples = info.module_inputs_func(info, "cpu", torch.float32, requires_grad=False, training=training)
        # Freed sizes would break the agreement of a packed sequence's parts, which no kernel checks.
        samples = [each for each in samples if not any(isinstance(x, PackedSequence) for x in each.forward_input.args)]
        for sample in draw.sample(samples, min(count, len(samples))):
            built, called = sample.constructor_input, sample.forward_input
            layer = info.module_cls(*built.args, **built.kwargs).train(training)
            if info.is_lazy:
                layer(*called.args, **called.kwargs)
            # Some layers take another route when no gradient is needed.
            call = layer if training or draw.random() < 0.5 else torch.no_grad()(layer.forward)
            case = Case(call, called.args, called.kwargs, draw)
            found.append((f"{info.name}{built.args} {built.kwargs} {training=} {case}", compare(case)))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in {"--only": "", "--samples": 3, "--seed": 0}.items():
        parser.add_argument(flag, type=type(default), default=default)
    options, tally = parser.parse_args(), Counter()
    for info in (each for each in module_db if re.search(options.only, each.name)):
        for training in (False, True):
            for case, outcome in outcomes(info, training, options.samples, options.seed):
                tally[outcome.mark] += 1
                if outcome.mark != "exact":
                    print(f"{outcome.mark} {outcome.detail}\n    {case}", flush=True)
    print(dict(tally))
    return bool(tally["wrong"])


if __name__ == "__main__":
    raise SystemExit(main())
