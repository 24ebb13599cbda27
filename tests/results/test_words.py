from shapez3.results.words import legible, modules_text


def test_numbered_modules_are_told_together():
    assert modules_text([f"h.{n}.mlp" for n in range(12)]) == "h.0-11.mlp"
    assert modules_text(["h.0", "h.2", "head", ""]) == "h.{0,2}, head"
    assert modules_text(["a.0.b.0", "a.0.b.1", "a.1.b.0"]) == "a.0.b.0-1, a.1.b.0"
    assert modules_text(["conv1", "conv2", "conv3", "conv4"]) == "conv1, conv2, conv3, ..."


def test_only_a_formula_too_long_to_read_is_left_out():
    long = " + ".join(["max(n, 2)"] * 40)
    assert legible(f"[min(a, b), {long}, 4]") == "[min(a, b), (a long formula: see --format json), 4]"
    assert legible("[min(a, b), 4]") == "[min(a, b), 4]"
