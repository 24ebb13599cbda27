import pytest

SPECS = {
    "proved": "dims: {n: 1..8}\ninputs: {x: [n, 4]}\ngraph:\n  y: x + x\n",
    "refuted": "dims: {n: 1..8}\ninputs: {x: [n, 4], w: [5, 4]}\ngraph:\n  y: x + w[:n]\n",
    "never": "inputs: {x: [2], w: [3]}\ngraph:\n  y: x + w\n",
    "warned": "dims: {n: 1..8}\ninputs: {x: [n, typo]}\ngraph:\n  y: x + x\n",
    "bad": "inputs: {x: [4]}\ngraph:\n  y: rellu(x)\n",
}


@pytest.fixture(autouse=True)
def specs(tmp_path, monkeypatch):
    """Each test runs in a folder that holds `proved.yaml` and the rest."""
    monkeypatch.chdir(tmp_path)
    for name, text in SPECS.items():
        (tmp_path / f"{name}.yaml").write_text(text)
