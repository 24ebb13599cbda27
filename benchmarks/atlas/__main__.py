"""`python -m benchmarks.atlas` writes docs/atlas.md. It keeps each line as it comes, so a run can be resumed."""

from __future__ import annotations

import argparse
import gc
import importlib
import json
import os
import re
import warnings
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", USE_HUB_KERNELS="0", TRANSFORMERS_VERBOSITY="error", OMP_NUM_THREADS="1")

import torch

from benchmarks.atlas.catalogue import RANGES, names, questions
from benchmarks.atlas.page import page
from benchmarks.atlas.survey import Line, surveyed
from shapez3.analysis.bounds import bounds

_WARM_UP = "transformers/bert"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=Path, default=Path.home() / ".cache" / "shapez3" / "atlas.jsonl")
    parser.add_argument("--page", type=Path, default=Path(__file__).parents[2] / "docs" / "atlas.md")
    parser.add_argument("--seconds", type=float, default=12, help="of CPU for each answer, and again for its calls")
    parser.add_argument("--only", default="", metavar="REGEX", help="work on the names that match")
    parser.add_argument("--redo", metavar="REGEX", help="work again on the lines whose `status: reason` matches")
    options = parser.parse_args()
    options.lines.parent.mkdir(parents=True, exist_ok=True)
    options.lines.touch()
    lines: dict[str, Line] = {each["name"]: each for each in map(json.loads, options.lines.read_text().splitlines())}

    def is_due(name: str) -> bool:
        old = lines.get(name)
        return old is None or bool(options.redo and re.search(options.redo, f"{old['status']}: {old['reason']}"))

    listed = names()
    if due := [name for name in listed if re.search(options.only, name) and is_due(name)]:
        _preload()
    for name in due:
        lines[name] = line = surveyed(name, options.seconds)
        with options.lines.open("a") as stream:
            stream.write(json.dumps(line) + "\n")
        answer = line["condition" if line["status"] == "exact" else "reason"]
        print(f"{name:48}{line['seconds']:5.1f} s  {line['status']:13}{answer[:150]}", flush=True)
    options.page.write_text(page([lines[name] for name in listed if name in lines], RANGES, options.seconds))


def _preload() -> None:
    """Do once what each process would otherwise do anew."""
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    importlib.import_module("torch._dynamo")
    bounds(next(questions(_WARM_UP)).contract, None)
    torch.conv2d(torch.empty(1, 1, 1, 1, device="meta"), torch.empty(1, 1, 1, 1, device="meta"))
    gc.freeze()
    gc.set_threshold(1_000_000)


if __name__ == "__main__":
    main()
