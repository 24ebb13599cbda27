"""How shapez3's time depends on the graph, the ranges and the number of processes."""

import json
import sys

from benchmarks.measuring import SHAPEZ3, quickest

BARE_COMMAND = "import typer, yaml, z3\ndef main(file: str): pass\ntyper.run(main)"
LAYER = """\
  a{n}: linear(x{n}, out={width})
  b{n}: reshape(gelu(a{n}), [batch, seq, 2, -1])
  c{n}: pad(flatten(b{n}, 2), [0, 0, 0, {n}])[:, {n}:]
  x{next}: layer_norm(c{n})
"""
NODES_IN_A_LAYER = 7
REPEATED = """\
dims: {{batch: 1..{top}, seq: 1..{top}}}
inputs: {{x: [batch, seq, 64]}}
blocks:
  layer:
    args: [x]
    graph:
      heads: reshape(linear(x, out=64), [batch, seq, 4, -1]).transpose(1, 2)
      y: x + attention(heads, heads, heads).transpose(1, 2).flatten(2)
    returns: y
graph:
  y: repeat(layer, {rounds}, x)
"""


def distinct_layers(nodes):
    """A chain in which no two layers have the same shapes."""
    layers = (LAYER.format(n=n, next=n + 1, width=2 * n + 8) for n in range(-(-nodes // NODES_IN_A_LAYER)))
    return "dims: {batch: 1..64, seq: 1..4096}\ninputs: {x0: [batch, seq, 8]}\ngraph:\n" + "".join(layers)


def _proofs(scratch, specs, runs):
    """Prints each run, and gives its seconds of analysis too."""
    paths = [scratch / f"spec{n}.yaml" for n in range(len(specs))]
    for path, text in zip(paths, specs.values()):
        path.write_text(text)
    measured = quickest([[SHAPEZ3, "check", path, "--format", "json"] for path in paths], runs)
    for title, run in zip(specs, measured):
        record = json.loads(run.output)
        figures = f"{run.seconds:.2f} s ({record['seconds']:.3f} s of analysis), {run.megabytes:.0f} MB"
        print(f"{title:27}{record['verdict']}, {record['nodes']:,} nodes followed, {figures}", flush=True)
    return measured


def start_up(scratch, options):
    (path := scratch / "small.yaml").write_text(REPEATED.format(top=64, rounds=2))
    own, bare = quickest([[SHAPEZ3, "check", path], [sys.executable, "-c", BARE_COMMAND, path]], 5 * options.runs)
    print(
        f"a small spec {own.seconds:.3f} s, a bare Typer command {bare.seconds:.3f} s: {own.seconds / bare.seconds:.2f}"
    )


def growth(scratch, options):
    small, large, _ = _proofs(
        scratch, {f"{n:,} nodes": distinct_layers(n) for n in (2000, 20_000, 100_000)}, options.runs
    )
    inside = [json.loads(run.output)["seconds"] for run in (small, large)]
    print(f"ten times the nodes: {large.seconds / small.seconds:.1f} times the time", end=" ")
    print(f"({inside[1] / inside[0]:.1f} of analysis), {large.megabytes / small.megabytes:.1f} times the memory")
    specs = {f"repeat {n:,}": REPEATED.format(top=1000, rounds=n) for n in (10, 10**6)}
    specs |= {f"dims in 1..{n:,}": REPEATED.format(top=n, rounds=10) for n in (1000, 10**9)}
    _proofs(scratch, specs, options.runs)


def jobs(scratch, options):
    (folder := scratch / "zoo").mkdir()
    for n in range(100):
        (folder / f"model{n}.yaml").write_text(distinct_layers(500 + 10 * n))
    one, two = quickest([[SHAPEZ3, "check", folder, "--jobs", count] for count in (1, 2)], options.runs)
    print(
        f"100 models: {one.seconds:.1f} s with one job, {two.seconds:.1f} s with two: {one.seconds / two.seconds:.2f}"
    )
