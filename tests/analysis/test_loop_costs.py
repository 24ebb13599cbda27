import shapez3


def test_a_loop_too_long_to_walk_at_its_worst_still_has_costs():
    rounds = 10**6
    result = shapez3.cost(
        {
            "dims": {"n": f"1..{rounds}"},
            "inputs": {"first": [1, 8]},
            "blocks": {"grow": {"args": ["x"], "graph": {"y": "pad(relu(x), [0, 0, 0, 1])"}, "returns": "y"}},
            "graph": {"rows": "repeat(grow, n, first)"},
        }
    )
    assert (result.flops.kind, result.flops.max) == ("exact", 8 * sum(range(rounds + 1)))
    # The last `pad` holds its operand and its result.
    assert result.peak_bytes.kind == "at most" and result.peak_bytes.max >= 32 * (2 * rounds + 1)
