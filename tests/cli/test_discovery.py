"""Which files a run checks, and what it says of the others."""

import json
import re
import shlex
from pathlib import Path

import pytest
import yaml

import shapez3
from tests.cli.commands import invoke
from tests.cli.test_write import saved

ROOT = Path(__file__).parents[2]
GOOD = "inputs: {x: [n]}\ngraph: {y: relu(x)}\n"
AS_JSON = json.dumps({"inputs": {"x": [2], "w": [3]}, "graph": {"y": "x + w"}})
FOREIGN = {
    "openapi.yaml": "openapi: 3.0.0\ninfo: {title: x, version: 1}\npaths: {}\n",
    "pods.yaml": "# two\n---\napiVersion: v1\nkind: Pod\nspec:\n  graph: 1\n---\napiVersion: v1\nkind: Service\n",
    "helm.yaml": "{{- if .Values.on }}\napiVersion: v1\nkind: {{ .Values.kind }}\n{{- end }}\n",
    "stack.yml": "Resources:\n  A: !Ref B\n",
    "action.yml": "name: a\ndescription: b\ninputs:\n  who: {required: true}\noutputs:\n  t: {}\nruns: {using: node}\n",
    "bare-action.yml": "name: a\ninputs:\n  x: {default: '[]'}\nruns: {using: node20}\noutputs:\n  y: {}\n",
    "package.json": '{"name": "p", "version": "1.0.0"}',
    "playbook.yml": "- name: a\n  hosts: all\n",
    "words.yaml": "- a\n- b\n",
    "training.yaml": "model: resnet50\nlr: 0.1\n",
    "hydra.yaml": "model:\n  path: a.onnx\n",
    "tokenizer.json": '{"version": "1.0", "model": {"vocab": {"a": 1}}}',
    "config.json": '{"hidden_size": 8}',
    "tsconfig.json": '{\n  // why\n  "compilerOptions": {},\n}',
    "list.json": "[1, 2]",
    "results.json": "",
}
BROKEN = {
    "typo.yaml": "inptus: {x: [n]}\ngrpah: {y: relu(x)}\n",
    "stranger.yaml": "inputs: {x: [n]}\nnodes: {y: relu(x)}\nauthor: me\n",
    "unindented.yaml": "graph:\na: x\nb: a\nc: b\n",
    "unclosed.yaml": "inputs: {x: [n}\n",
    "tabs.yaml": "inputs:\n\tx: [n]\n",
    "no-space.yaml": "graph:{y:x}",
    "empty.yaml": "",
    "contract.yaml": "model: missing.onnx\nsizes: {n: 3}\n",
    "no-suffix.yaml": "model: missing\n",
    "cut.json": AS_JSON[:-9],
    "named.shapez3.yaml": "kind: Pod\n",
}


def folder(files):
    for name, text in files.items():
        (path := Path("zoo", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def verdicts(*arguments):
    records = map(json.loads, invoke(*arguments, "--format", "json").stdout.splitlines())
    return [(Path(each["file"]).as_posix(), each["verdict"]) for each in records]


def test_json_specs_and_linked_folders_are_checked_once():
    folder({"a.json": AS_JSON, "real/b.yaml": GOOD, "../outside/c.yaml": GOOD})
    for link, target in {"alias": "real", "out": "../outside", "real/loop": "..", "up": "..", "self": "self"}.items():
        Path("zoo", link).symlink_to(target)
    assert verdicts("check", "zoo") == [
        ("zoo/a.json", "refuted"),
        ("zoo/out/c.yaml", "proved"),
        ("zoo/real/b.yaml", "proved"),
    ]


def test_what_is_plainly_no_spec_is_skipped_and_counted():
    folder(FOREIGN | {"a.yaml": GOOD})
    assert verdicts("check", "zoo") == [("zoo/a.yaml", "proved")]
    result = invoke("check", "zoo")
    assert result.exit_code == 0
    assert f"1 file: 1 proved; {len(FOREIGN)} skipped as no spec (zoo/action.yml, " in result.stdout
    assert "skipped" in invoke("check", "zoo", "--format", "sarif").stderr
    assert invoke("check", "zoo/openapi.yaml").exit_code == 2
    Path("zoo/a.yaml").unlink()
    assert invoke("check", "zoo").exit_code == 2


def test_a_broken_spec_is_still_an_error():
    folder(BROKEN)
    assert verdicts("check", "zoo") == [(f"zoo/{name}", "error") for name in sorted(BROKEN)]


@pytest.mark.parametrize(
    "pattern", ["old", "old/", "zoo/old", "./zoo/old", "old/*", "*.json", "**/b.json", "**/zoo/o*"]
)
def test_exclude(pattern):
    folder({"gold.yaml": GOOD, "old/b.json": AS_JSON})
    result = invoke("check", "zoo", "--exclude", pattern)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "1 file: 1 proved; 1 excluded")
    assert [each.verdict for each in shapez3.check_many("zoo", exclude=[pattern])] == ["proved"]


def test_excluding_everything_is_no_success():
    assert invoke("check", "proved.yaml", "--exclude", "*.yaml").exit_code == 2


def test_the_hook_checks_the_contract_of_a_changed_model():
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    [recipe] = re.findall(r"```yaml\n(repos:.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    [local] = yaml.safe_load(recipe)["repos"][0]["hooks"]
    assert (local["entry"], local["files"]) == (hook["entry"], hook["files"])
    saved(path="models/a.onnx")
    saved(path="models/b.onnx")
    folder(
        {"../specs/a.yaml": "model: ../models/a.onnx\nassert: [H < 9]", "../specs/api.yaml": FOREIGN["openapi.yaml"]}
    )

    def run(*changed):
        assert all(re.search(hook["files"], file) for file in changed)
        return verdicts(*shlex.split(hook["entry"])[1:], *changed)

    assert run("models/a.onnx") == run("models/a.onnx", "specs/a.yaml") == [("specs/a.yaml", "refuted")]
    assert run("models/b.onnx", "specs/api.yaml") == [("models/b.onnx", "proved")]
    assert invoke("check", "--changed", "specs/api.yaml").exit_code == 0
    Path("specs/b.yaml").write_text("model: ../models/b.onnx\nasert: [H < 9]")
    assert ("specs/b.yaml", "error") in run("models/b.onnx")
