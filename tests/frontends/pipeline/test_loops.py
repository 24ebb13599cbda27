"""Each kind of loop that is exported, against real loops in ONNX Runtime."""

import functools
import itertools

import numpy as np
import pytest

import shapez3
from tests.frontends.pipeline.models import FailedError, compare, evaluate, ones, save, write, zeros

CACHE = "float[b, p, 4]"
# The positions count on from the cache, into a table of 12 rows, and the mask has to cover the cache.
DECODER = f"""(int64[b, n] ids, int64[b, t] mask, {CACHE} past__0, {CACHE} past__1)
    => (float logits, float present__0, float present__1) {{
    words = Gather(vocabulary, ids)
    present__0 = Concat<axis=1>(past__0, words)
    present__1 = Concat<axis=1>(past__1, words)
    before = Shape<start=1, end=2>(past__0)
    after = Shape<start=1, end=2>(present__0)
    low = Squeeze(before)
    high = Squeeze(after)
    positions = Range(low, high, one)
    placed = Gather(table, positions)
    hidden = Add(words, placed)
    floats = Cast<to=1>(mask)
    row = Unsqueeze(floats, second)
    seen = MatMul(row, present__1)
    mixed = Add(hidden, seen)
    logits = MatMul(mixed, head)
}}"""
WEIGHTS = dict(vocabulary=(5, 4), table=(12, 4), head=(4, 5), one=1, second=[1])
GROWING = """
model: decoder.onnx
dims: {batch: 1..2, prompt: 1..9, steps: 1..9}
inputs:
  ids: {shape: [batch, prompt], values: 0..4}
  mask: {shape: [batch, prompt], value: 1}
  past.*: [batch, 0, 4]
loop:
  calls: steps
  index: step
  feed:
    past.*: present.*
  inputs:
    ids: {shape: [batch, 1], values: 0..4}
    mask: {shape: [batch, prompt + step], value: 1}
"""
GRID = dict(batch=(1, 2), prompt=range(1, 10), steps=range(1, 10))


@pytest.fixture
def decoder(tmp_path):
    return save(tmp_path, "decoder", DECODER, **WEIGHTS)


def generation(model, trim=lambda cache: cache, more=0):
    def real(batch, prompt, steps):
        past = {"past.0": zeros(batch, 0, 4), "past.1": zeros(batch, 0, 4)}
        for step in range(steps):
            n = 1 if step else prompt
            mask = ones(batch, past["past.0"].shape[1] + n + (more if step else 0))
            outputs = model({"ids": ones(batch, n), "mask": mask, **past})
            past = {f"past.{n}": trim(outputs[f"present.{n}"]) for n in range(2)}
        return outputs

    return real


def test_a_cache_that_grows(tmp_path, decoder):
    path = write(tmp_path, GROWING)
    checked = compare(path, generation(decoder), GRID)
    assert checked.counterexample == {"batch": 1, "prompt": 5, "steps": 9}
    assert checked.findings[0].node == "decoder[8]/placed"
    assert shapez3.bounds(path).condition == "prompt + steps <= 13"
    assert checked.warnings == ()


def test_the_first_failing_call_is_named_where_later_calls_fail_too(tmp_path, decoder):
    checked = shapez3.check(write(tmp_path, GROWING), dims={"steps": 1_000_000, "prompt": 3})
    assert checked.findings[0].node == "decoder[10]/placed"
    assert "index 12 is out of range" in checked.findings[0].message


def test_no_more_is_walked_for_a_million_calls_than_for_ten(tmp_path, decoder):
    path = write(tmp_path, GROWING)
    once, *counts = (shapez3.check(path, dims={"steps": steps}).nodes for steps in (1, "1..10", "1..1000000", "1.."))
    assert counts == [2 * once] * 3


def test_a_mask_that_is_one_short_fails_at_the_second_call(tmp_path, decoder):
    path = write(tmp_path, GROWING.replace("prompt + step]", "prompt + step - 1]"))
    checked = compare(path, generation(decoder, more=-1), GRID)
    assert checked.counterexample == {"batch": 1, "prompt": 1, "steps": 2}


@pytest.mark.parametrize("window", [3, 11, 12])
@pytest.mark.parametrize("mask", ["min(prompt + step - 1, {}) + 1", "'past_0.shape[1] + 1'"])
def test_a_feed_that_trims_the_cache(tmp_path, decoder, window, mask):
    text = GROWING.replace("present.*", f"present.*[:, -{window}:]").replace("prompt + step", mask.format(window))
    path = write(tmp_path, text)
    compare(path, generation(decoder, lambda cache: cache[:, -window:]), GRID)
    assert shapez3.check(path, dims={"steps": "1.."}).verdict == ("proved" if window < 12 else "refuted")


WINDOW = f"""(float[b, n, 4] x, {CACHE} past) => (float y, float present) {{
    whole = Concat<axis=1>(past, x)
    present = Slice(whole, start, end, second)
    length = Shape<start=1, end=2>(whole)
    bias = Slice(table, zero, length, second)
    y = Add(whole, bias)
}}"""


@pytest.mark.parametrize("rows", [7, 8, 9])
def test_a_window_that_slides_inside_the_model(tmp_path, rows):
    model = save(tmp_path, "step", WINDOW, start=[-6], end=[2**62], second=[1], zero=[0], table=(1, rows, 4))

    def real(first, chunk, steps):
        outputs = {"present": zeros(1, 0, 4)}
        for step in range(steps):
            outputs = model({"x": zeros(1, chunk if step else first, 4), "past": outputs["present"]})
        return outputs

    text = """
    model: step.onnx
    dims: {first: 1..8, chunk: 1..3, steps: 1..9}
    inputs: {x: [1, first, 4], past: [1, 0, 4]}
    loop: {calls: steps, feed: {past: present}, inputs: {x: [1, chunk, 4]}}
    """
    compare(write(tmp_path, text), real, dict(first=range(1, 9), chunk=(1, 2, 3), steps=range(1, 10)))


BUFFER = """(float[1, 4] x, int64[1] position, float[10, 4] buffer) => (float written, int64 next) {
    place = Unsqueeze(position, second)
    written = ScatterND(buffer, place, x)
    next = Add(position, one)
}"""


@pytest.mark.parametrize(
    "loop",
    [
        "feed: {buffer: written, position: next}",
        "feed: {buffer: written, position: position + 1}",
        "index: i, feed: {buffer: written}, inputs: {position: {value: start + i}}",
    ],
)
def test_a_fixed_buffer(tmp_path, loop):
    model = save(tmp_path, "step", BUFFER, second=[1], one=1)

    def real(start, steps):
        outputs = {"written": zeros(10, 4), "next": np.array([start])}
        for _ in range(steps):
            outputs = model({"x": zeros(1, 4), "position": outputs["next"], "buffer": outputs["written"]})
        return outputs

    text = f"""
    model: step.onnx
    dims: {{start: 0..11, steps: 1..12}}
    inputs: {{position: {{value: start}}}}
    loop: {{calls: steps, {loop}}}
    """
    compare(write(tmp_path, text), real, dict(start=range(12), steps=range(1, 13)))


def test_a_ring_buffer_runs_for_ever(tmp_path):
    save(tmp_path, "step", BUFFER, second=[1], one=1)
    text = """
    model: step.onnx
    dims: {steps: 1..}
    inputs: {position: {value: 0}}
    loop: {calls: steps, feed: {buffer: written, position: next % 10}}
    """
    assert shapez3.check(write(tmp_path, text)).verdict == "proved"
    assert shapez3.check(write(tmp_path, text.replace("% 10", "% 11"))).counterexample == {"steps": 11}


# It takes frames of 4 samples, and keeps what is left over. It needs one frame at least.
FRAMES = """(float[1, 1, n] chunk, float[1, 1, r] rest) => (float frames, float left) {
    whole = Concat<axis=2>(rest, chunk)
    frames = Conv<strides=[4]>(whole, kernel)
    count = Shape<start=2>(frames)
    used = Mul(count, hop)
    left = Slice(whole, used, end, third)
}"""
FRAMING = dict(kernel=(1, 1, 4), hop=[4], end=[2**62], third=[2])


def stream(model, lengths):
    outputs = {"left": zeros(1, 1, 0)}
    for length in lengths:
        outputs = model({"chunk": zeros(1, 1, length), "rest": outputs["left"]})
    return outputs


def test_a_stream_that_keeps_a_remainder(tmp_path):
    model = save(tmp_path, "step", FRAMES, **FRAMING)
    text = """
    model: step.onnx
    dims: {first: 4..8, n: 1..6, steps: 1..7}
    inputs: {chunk: [1, 1, first], rest: [1, 1, 0]}
    loop: {calls: steps, feed: {rest: left}, inputs: {chunk: [1, 1, n]}}
    """
    grid = dict(first=range(4, 9), n=range(1, 7), steps=range(1, 8))
    compare(write(tmp_path, text), lambda first, n, steps: stream(model, [first] + [n] * (steps - 1)), grid)


def test_a_short_last_chunk(tmp_path):
    model = save(tmp_path, "step", FRAMES, **FRAMING)
    text = """
    model: step.onnx
    dims: {total: 1..50}
    inputs: {chunk: [1, 1, "min(6, total)"], rest: [1, 1, 0]}
    loop:
      calls: (total + 5) // 6
      index: i
      feed: {rest: left}
      inputs: {chunk: [1, 1, "min(6, total - 6 * i)"]}
    """

    def real(total):
        return stream(model, [min(6, total - at) for at in range(0, total, 6)])

    compare(write(tmp_path, text), real, dict(total=range(1, 51)))


@pytest.mark.parametrize(("lengths", "values"), [("1..3", (1, 2, 3)), ("4..6", (4, 5, 6)), ("{in: [2, 8]}", (2, 8))])
def test_each_call_has_its_own_length(tmp_path, lengths, values):
    model = save(tmp_path, "step", FRAMES, **FRAMING)
    text = f"""
    model: step.onnx
    dims: {{n: 7, steps: 1..5}}
    inputs: {{chunk: [1, 1, n], rest: [1, 1, 0]}}
    loop: {{calls: steps, dims: {{n: {lengths}}}, feed: {{rest: left}}}}
    """

    def real(steps):
        for later in itertools.product(values, repeat=steps - 1):
            stream(model, (7, *later))
        return {}

    compare(write(tmp_path, text), real, dict(steps=range(1, 6)), may_be_unknown=len(values) == 2)


def test_a_cache_that_grows_by_any_length(tmp_path, decoder):
    text = GROWING.replace("  index: step\n", "  dims: {n: 1..3}\n").replace("[batch, 1]", "[batch, n]")
    checked = shapez3.check(write(tmp_path, text.replace("prompt + step", "'past_1.shape[1] + n'")))
    assert checked.counterexample == {"batch": 1, "prompt": 1, "steps": 5}
    valid = shapez3.bounds(tmp_path / "contract.yaml")
    assert valid.exact
    assert all(
        valid.allows(batch=1, prompt=p, steps=s) == (p + 3 * s <= 15) for p in range(1, 10) for s in range(1, 10)
    )


POSITIONS = """(int64[b, n] ids, int64[b, n] positions) => (float logits) {
    words = Gather(vocabulary, ids)
    placed = Gather(table, positions)
    hidden = Add(words, placed)
    logits = MatMul(hidden, head)
}"""


def test_position_ids_that_count_on_and_tokens_that_are_fed_back(tmp_path):
    model = save(tmp_path, "decoder", POSITIONS, vocabulary=(5, 4), table=(12, 4), head=(4, 5))
    write(
        tmp_path,
        """
        model: decoder.onnx
        dims: {batch: 1..2, prompt: 1.., steps: 1..}
        inputs: {ids: {shape: [batch, prompt], values: 0..4}, positions: [batch, prompt]}
        loop:
          calls: steps
          feed:
            ids: argmax(logits[:, -1:], -1)
            positions: positions[:, -1:] + 1
        """,
        "loop",
    )
    text = """
    models: {generate: loop.yaml}
    dims: {batch: 1..2, prompt: 1..9, steps: 1..9}
    graph:
      logits: generate(positions=arange(prompt)[None].expand(batch, prompt))
    """

    def real(batch, prompt, steps):
        ids, positions = ones(batch, prompt), np.tile(np.arange(prompt), (batch, 1))
        for _ in range(steps):
            outputs = model({"ids": ids, "positions": positions})
            ids, positions = outputs["logits"][:, -1:].argmax(-1), positions[:, -1:] + 1
        return outputs

    assert compare(write(tmp_path, text), real, GRID).unchecked_indices == ()


# As Optimum merges them: where it reads the cache of the source, it gives an empty one back.
MERGED = f"""(float[b, n, 4] x, float[b, s, 4] source, {CACHE} past__self, {CACHE} past__cross,
    bool[1] use_cache_branch) => (float y, float present__self, float present__cross) {{
    keys, present__self, present__cross = If(use_cache_branch) <
        then_branch = later () => (float[?, ?, ?] a, float[?, ?, ?] b, float[?, ?, ?] c) {{
            a = Identity(past__cross)
            b = Concat<axis=1>(past__self, x)
            c = Identity(nothing)
        }},
        else_branch = first () => (float[?, ?, ?] d, float[?, ?, ?] e, float[?, ?, ?] f) {{
            d = Relu(source)
            e = Identity(x)
            f = Relu(source)
        }}>
    turned = Transpose<perm=[0, 2, 1]>(keys)
    scores = MatMul(x, turned)
    y = MatMul(scores, source)
    length = Shape<start=1, end=2>(present__self)
    unused = Gather(table, length)
}}"""
TRANSLATION = """
model: merged.onnx
dims: {frames: 1..3, prompt: 1..6, steps: 1..7}
inputs:
  x: [1, prompt, 4]
  source: [1, frames, 4]
  past.*: [1, 0, 4]
  use_cache_branch: {value: 0}
loop:
  calls: steps
  feed: {past.self: present.self}
  keep: {past.cross: present.cross}
  inputs: {x: [1, 1, 4], use_cache_branch: {value: 1}}
"""


@pytest.mark.parametrize("keeps", [True, False])
def test_a_merged_decoder_with_a_cross_attention_cache(tmp_path, keeps):
    model = save(tmp_path, "merged", MERGED, nothing=(1, 0, 4), table=(9, 1))

    def real(frames, prompt, steps):
        inputs = {"source": zeros(1, frames, 4), "past.self": zeros(1, 0, 4), "past.cross": zeros(1, 0, 4)}
        for step in range(steps):
            outputs = model(
                inputs | {"x": zeros(1, 1 if step else prompt, 4), "use_cache_branch": np.array([step > 0])}
            )
            inputs["past.self"] = outputs["present.self"]
            if step == 0 or not keeps:
                inputs["past.cross"] = outputs["present.cross"]
        return outputs

    text = TRANSLATION if keeps else TRANSLATION.replace("self}\n  keep: {", "self, ")
    checked = compare(write(tmp_path, text), real, dict(frames=(1, 2, 3), prompt=range(1, 7), steps=range(1, 8)))
    assert checked.counterexample["steps"] == (7 if keeps else 3)


FIRST = """(int64[b, n] ids) => (float logits, float present__0, float present__1) {
    present__0 = Gather(vocabulary, ids)
    present__1 = Relu(present__0)
    logits = MatMul(present__0, head)
}"""


def test_a_separate_first_call(tmp_path, decoder):
    first = save(tmp_path, "first", FIRST, vocabulary=(5, 4), head=(4, 5))

    def either(inputs):
        return decoder(inputs) if inputs["past.0"].size else first({"ids": inputs["ids"]})

    text = GROWING.replace("model: decoder", "model: first").replace("loop:", "loop:\n  model: decoder.onnx")
    text = text.replace("  mask: {shape: [batch, prompt], value: 1}\n  past.*: [batch, 0, 4]\n", "")
    compare(write(tmp_path, text), generation(either), GRID)


def test_a_separate_first_call_as_a_stage(tmp_path, decoder):
    first = save(tmp_path, "first", FIRST, vocabulary=(5, 4), head=(4, 5))
    text = """
    models:
      first: first.onnx
      rest:
        model: decoder.onnx
        inputs:
          ids: {shape: [batch, 1], values: 0..4}
          mask: {shape: [batch, seen + 1], value: 1}
          past.*: [batch, seen, 4]
        loop:
          calls: steps
          index: step
          feed: {past.*: present.*}
          inputs: {mask: {shape: [batch, seen + 1 + step], value: 1}}
    dims: {batch: 1..2, prompt: 1..9, steps: 1..9}
    inputs: {ids: {shape: [batch, prompt], dtype: i64, values: 0..4}}
    graph:
      logits: rest(past=first(ids).present).logits
    """

    def either(inputs):
        return decoder(inputs) if inputs["past.0"].size else first({"ids": inputs["ids"]})

    def real(batch, prompt, steps):
        return {"logits": generation(either)(batch, prompt, steps + 1)["logits"]}

    assert compare(write(tmp_path, text), real, GRID).findings[0].node == "logits/rest/decoder[8]/placed"


@pytest.mark.parametrize(
    ("node", "kind", "code"), [("Unsqueeze(s, zero)", "float", "loop-shape"), ("Cast<to=11>(s)", "double", "dtype")]
)
def test_a_state_whose_rank_or_dtype_changes_is_refuted(tmp_path, node, kind, code):
    model = save(tmp_path, "step", f"(float[n] s) => ({kind} t) {{ t = {node} }}", zero=[0])
    path = write(tmp_path, "{model: step.onnx, dims: {n: 1..2, steps: 1..5}, loop: {calls: steps, feed: {s: t}}}")
    with pytest.raises(FailedError):
        model({"s": model({"s": zeros(1)})["t"]})
    checked = shapez3.check(path)
    assert (checked.counterexample, checked.findings[0].code) == ({"n": 1, "steps": 2}, code)


def test_a_state_that_outgrows_a_size_that_the_file_fixes_is_refuted(tmp_path):
    model = save(tmp_path, "step", "(float[n] x, float[2] s) => (float t) { t = Concat<axis=0>(x, x) }")

    def real(n, steps):
        outputs = {"t": zeros(2)}
        for _ in range(steps):
            outputs = model({"x": zeros(n), "s": outputs["t"]})
        return outputs

    path = write(tmp_path, "{model: step.onnx, dims: {n: 1..3, steps: 1..5}, loop: {calls: steps, feed: {s: t}}}")
    compare(path, real, dict(n=(1, 2, 3), steps=range(1, 6)))


DOUBLING = """
dims: {steps: 1..100}
inputs: {x: [1]}
graph: {y: "concat([x, x])", z: "y[:LIMIT] + y"}
loop: {calls: steps, feed: {x: y}}
"""


def test_with_no_invariant_the_calls_that_were_checked_are_counted(tmp_path):
    checked = shapez3.check(write(tmp_path, DOUBLING.replace("LIMIT", "2**40")))
    assert checked.verdict == "unknown"
    assert "only the first 17 calls are checked" in checked.findings[0].message
    assert shapez3.check(write(tmp_path, DOUBLING.replace("LIMIT", "100"))).counterexample == {"steps": 7}


def test_costs_are_summed_over_the_calls_and_weights_counted_once(tmp_path, decoder):
    path = write(tmp_path, GROWING)
    total = shapez3.cost(path, assume=["prompt + steps <= 13"])

    def call(n, past):
        inputs = {"ids": [2, n], "mask": [2, past + n], "past.*": [2, past, 4]}
        return shapez3.cost(tmp_path / "decoder.onnx", inputs=inputs)

    calls = [call(3, 0), *(call(1, past) for past in range(3, 11))]
    dims = {"batch": 2, "prompt": 3, "steps": 9}
    assert evaluate(total.flops.formula, dims) == sum(each.flops.max for each in calls)
    assert total.parameters.max == calls[0].parameters.max
    assert evaluate(total.peak_bytes.formula, dims) == max(each.peak_bytes.max for each in calls)


def test_the_index_in_a_feed_is_that_of_the_call_which_is_fed(tmp_path):
    text = """
    dims: {steps: 1..}
    inputs: {x: [0], table: [9]}
    graph: {y: relu(table)}
    loop: {calls: steps, index: i, feed: {x: "y[:i]"}}
    outputs: {x: ["min(steps - 1, 9)"]}
    """
    assert shapez3.check(write(tmp_path, text)).verdict == "proved"


def test_a_length_that_passes_through_32_bits(tmp_path):
    text = """(float[n] past) => (float present) {
        length = Shape(past)
        longer = Add(length, one)
        narrow = Cast<to=6>(longer)
        wide = Cast<to=7>(narrow)
        most = Max(wide, length)
        present = ConstantOfShape(most)
        unused = Gather(table, wide)
    }"""
    save(tmp_path, "step", text, one=1, table=(100,))
    path = write(
        tmp_path, "{model: step.onnx, dims: {n: 1..200, steps: 1..}, loop: {calls: steps, feed: {past: present}}}"
    )
    valid = shapez3.bounds(path)
    assert (valid.exact, valid.condition) == (True, "n + steps <= 99")


def test_costs_under_a_sliding_window(tmp_path, decoder):
    text = GROWING.replace("present.*", "present.*[:, -5:]").replace("prompt + step", "'past_0.shape[1] + 1'")
    formula = shapez3.cost(write(tmp_path, text)).flops.formula

    @functools.cache
    def call(n, past):
        inputs = {"ids": [2, n], "mask": [2, past + n], "past.*": [2, past, 4]}
        return shapez3.cost(tmp_path / "decoder.onnx", inputs=inputs).flops.max

    for prompt, steps in itertools.product(range(1, 10), repeat=2):
        calls = [call(prompt, 0), *(call(1, min(prompt + step, 5)) for step in range(steps - 1))]
        assert evaluate(formula, {"batch": 2, "prompt": prompt, "steps": steps}) == sum(calls)


def test_a_cost_that_turns_on_the_lengths_of_earlier_calls_is_not_called_exact(tmp_path):
    text = """
    dims: {steps: 1..9}
    inputs: {x: [n], past: [0]}
    graph: {y: "relu(concat([past, x]))"}
    loop: {calls: steps, dims: {n: 1..3}, feed: {past: y}}
    """
    assert shapez3.cost(write(tmp_path, text)).flops.kind == "at least"


def test_a_counter_is_checked_though_it_is_fed_together_with_unbounded_data(tmp_path):
    text = """
    dims: {steps: 1..30, n: 100}
    inputs: {data: {shape: [n], dtype: i64}, ids: {shape: [n + 1], dtype: i64, value: 0}, table: [9, 2]}
    graph: {y: "embedding(table, ids)", next: "concat([data, ids[-1:] + 1])"}
    loop: {calls: steps, feed: {ids: next}}
    """
    assert shapez3.check(write(tmp_path, text)).counterexample == {"steps": 10}


def test_a_feed_that_always_fails_is_refuted_at_the_second_call(tmp_path):
    text = "{dims: {steps: 1..9}, inputs: {c: [2]}, graph: {o: c + 1}, loop: {calls: steps, feed: {c: 'o[7]'}}}"
    assert shapez3.check(write(tmp_path, text)).counterexample == {"steps": 2}
