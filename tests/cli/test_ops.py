import json
from pathlib import Path

from shapez3.dialects import registry
from shapez3.dialects.reference import KIND_WORDS
from tests.cli.commands import invoke

PAGE = Path(__file__).parents[2] / "docs" / "ops.md"


def listed(*names):
    result = invoke("ops", *names, "--format", "json")
    assert result.exit_code == 0
    return {each["name"]: each for each in json.loads(result.stdout)["ops"]}


def test_the_reference_is_current():
    page = invoke("ops", "--format", "markdown").stdout
    assert PAGE.read_text("utf-8") == page, "run `shapez3 ops --format markdown > docs/ops.md`"


def test_every_name_is_listed_with_a_rule():
    ops, text = listed(), invoke("ops").stdout
    assert ops.keys() == registry.all_ops().keys()
    assert all(each["rule"] and name in text for name, each in ops.items())
    assert KIND_WORDS.keys() == registry.KINDS.keys()


def test_one_op_by_any_of_its_names():
    (cat,) = listed("cat").values()
    assert (cat["alias_of"], cat["aliases"], cat["family"]) == ("concat", ["concat"], "Joining")
    assert invoke("ops", "cat").stdout.startswith(cat["signature"])
    assert "stride=1, padding=0, dilation=1, groups=1, *, out=None" in invoke("ops", "conv2d").stdout


def test_a_misspelt_name_gets_a_suggestion():
    result = invoke("ops", "softmx")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "did you mean `softmax`?" in result.stderr
    assert json.loads(invoke("ops", "softmx", "--format", "json").stdout)["verdict"] == "error"
