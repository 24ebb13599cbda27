import pytest

from tests.dialects.onnx.oracle import Departure, Input, agree_op, mixed

CELLS = [("RNN", 1, 2), ("GRU", 3, 2), ("LSTM", 4, 3)]


def fatal(op):
    return [Departure("an empty batch", lambda t, n=1, **_: (op != "RNN" and n == 0) or (op == "GRU" and t == 0))]


@pytest.mark.parametrize(("op", "gates", "outputs"), CELLS)
@pytest.mark.parametrize(("direction", "ways", "opset"), [("forward", 1, 7), ("bidirectional", 2, 22)])
def test_inputs_and_states(op, gates, outputs, direction, ways, opset):
    inputs = ["t", "n", "f"], [ways, gates * 2, 2], [ways, gates * 2, 2], None, None, [ways, "m", 2]
    dims = {"t": (0, 2), "n": (0, 2), "f": (1, 2), "m": (0, 2)}
    attributes = {"hidden_size": 2, "direction": direction}
    mixed(agree_op(op, *inputs, outputs=outputs, opset=opset, dims=dims, departs=fatal(op), **attributes))


@pytest.mark.parametrize(("op", "gates", "outputs"), CELLS)
def test_weights(op, gates, outputs):
    inputs = [2, 1, 2], ["d", f"{gates} * a", 2], [1, gates * 2, "b"], [1, f"{2 * gates} * c"]
    mixed(agree_op(op, *inputs, hidden_size=2, outputs=outputs, dims=dict.fromkeys("abcd", (1, 2))))


@pytest.mark.parametrize(("op", "gates", "outputs"), CELLS)
@pytest.mark.parametrize("values", [(0, 2), (1, 3)])
def test_sequence_lengths(op, gates, outputs, values):
    inputs = ["t", 2, 1], [1, gates, 1], [1, gates, 1], None, Input(["n"], "int32", values)
    mixed(agree_op(op, *inputs, hidden_size=1, outputs=outputs, departs=fatal(op)))


def test_cell_state_and_peepholes():
    inputs = [2, 2, 1], [1, 4, 1], [1, 4, 1], None, None, None, [1, "n", 1], [1, "p"]
    mixed(agree_op("LSTM", *inputs, hidden_size=1, outputs="_ h c"))


@pytest.mark.parametrize("axes", [{}, {"batch_axis": 0, "time_axis": 1}])
def test_reverse_sequence(axes):
    mixed(agree_op("ReverseSequence", ["a", "b", 2], Input(["n"], "int64", (0, 2)), **axes))
