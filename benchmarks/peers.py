"""shapez3's proof beside its peers' inference, model by model."""

import subprocess
from statistics import geometric_mean, median

from benchmarks.measuring import SHAPEZ3, module, quickest
from shapez3.load import models_named_by

ONNX_PEERS = ("symbolic_shape_infer", "onnx_shape_inference")


def compare(scratch, options):
    folder = options.contracts
    if folder is None:
        (folder := scratch / "built").mkdir()
        subprocess.run(module("models", folder), check=True, capture_output=True)
    print("seconds for the whole process (seconds in it, imports aside; peak MB); * marks a peer that gave up")
    print(f"{'':28}{'shapez3':24}{ONNX_PEERS[0]:24}{ONNX_PEERS[1]:24}faster peer / shapez3")
    rows = []
    for contract in sorted(folder.rglob("*.yaml")):
        for model in models_named_by(contract):
            rows.append(
                _row(
                    str(contract.relative_to(folder).with_suffix("")).removesuffix("/contract"),
                    contract,
                    model,
                    options,
                )
            )
    for title, ratios in zip(("whole process", "in process", "peak memory"), zip(*rows)):
        mean = geometric_mean(ratios)
        print(f"{title}: geometric mean {mean:.1f}, median {median(ratios):.1f}, least {min(ratios):.1f}")


def modules(scratch, options):
    for arguments in (("time", options.runs), ("memory", 64, 64), ("memory", 64, 10**6), ("memory", 768, 64)):
        subprocess.run(module("modules", *map(str, arguments)), check=True)


def _row(name, contract, model, options):
    """A peer that gives up early still counts, which can only favour it."""
    commands = [[SHAPEZ3, "check", contract], module("tools", "shapez3", contract)]
    commands += [module("tools", peer, model) for peer in ONNX_PEERS]
    whole, inner, *others = quickest(commands, options.runs)
    if whole.status not in (0, 1, 3):
        raise SystemExit(f"shapez3 gave no answer for {contract}")
    own, theirs = (whole.seconds, _inside(inner), whole.megabytes), [_figures(run) for run in others]
    ratios = [min(peer) / mine for mine, peer in zip(own, zip(*theirs))]
    cells = [_cell(own), *(_cell(figures, run.status) for figures, run in zip(theirs, others))]
    print(f"{name[:27]:28}{''.join(cells)}{_cell(ratios)}", flush=True)
    if options.contracts is None:
        [run] = quickest([module("tools", "torch_export", name)], options.runs)
        ratio = _cell([peer / mine for mine, peer in zip(own, _figures(run))])
        print(f"{'  torch.export':52}{_cell(_figures(run), run.status):48}{ratio}")
    return ratios


def _inside(run):
    return float(run.output.split()[-1])


def _figures(run):
    return run.seconds, _inside(run), run.megabytes


def _cell(figures, status=0):
    return f"{figures[0]:.2f} ({figures[1]:.3f}; {figures[2]:.3g}){'*' if status else ''}".ljust(24)
