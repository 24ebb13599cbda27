"""What worked with 0.1.0 still works: its specs, the programs in its manual, and the keys of its JSON.

`released/` was recorded from that release, and is never edited. `programs.json` has, for each page, the files and
commands that it shows, with the status and the keys that they gave. The model is the manual's, with zeros for weights.
"""

import doctest
import gzip
import json
import shlex
import shutil
from pathlib import Path

import pytest

from shapez3.dialects import registry
from tests.cli.commands import invoke
from tests.promises.keys import keys_in

RELEASED = Path(__file__).parent / "released"
PAGES = json.loads((RELEASED / "programs.json").read_text("utf-8"))


@pytest.fixture(autouse=True)
def as_released(tmp_path, monkeypatch):
    shutil.copytree(RELEASED / "specs", tmp_path / "specs")
    (tmp_path / "tagger.onnx").write_bytes(gzip.decompress((RELEASED / "tagger.onnx.gz").read_bytes()))
    monkeypatch.chdir(tmp_path)
    ops = registry.all_ops()
    built_in = set(ops)
    yield
    for name in set(ops) - built_in:
        del ops[name]


@pytest.mark.parametrize("name", PAGES)
def test_a_page_of_the_released_manual_still_works(name):
    page = PAGES[name]
    for file, text in page["files"].items():
        Path(file).write_text(text, "utf-8")
    for command in page["commands"]:
        result = invoke(*shlex.split(command["run"]))
        assert result.exit_code == command["status"], f"{command['run']}\n{result.output}"
        if "keys" in command:
            assert set(command["keys"]) - keys_in(result.stdout) == set(), command["run"]
    for script in page["scripts"]:
        exec(script, {"__name__": "__main__"})
    examples = doctest.DocTestParser().get_doctest(page["doctest"], {}, name, None, None)
    assert not doctest.DocTestRunner().run(examples).failed
