"""Each model in `models/` gets the answer that real calls give. It is exact, unless the model says what to `expect`."""

from pathlib import Path

import pytest
import yaml

pytest.importorskip("torch")

from tests.frontends.torch.comparison import Model, compare

MODELS = {
    f"{file.stem}/{name}": {"forward": entry} if isinstance(entry, str) else entry
    for file in sorted(Path(__file__).with_name("models").glob("*.yaml"))
    for name, entry in yaml.safe_load(file.read_text()).items()
}


@pytest.mark.parametrize("name", MODELS)
def test_the_answer_is_that_of_real_calls(name):
    entry = dict(MODELS[name])
    expected = entry.pop("expect", "exact")
    if library := entry.pop("needs", None):
        pytest.importorskip(library)
    outcome = compare(Model(**entry))
    assert outcome.mark == expected, outcome.detail
