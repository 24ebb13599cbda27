"""Paths and rules in SARIF and in GitHub's annotations."""

import json
from pathlib import Path

import pytest

from shapez3.report.annotations import as_sarif
from shapez3.report.codes import EXPLANATIONS
from shapez3.results.problem import Problem
from tests.cli.commands import invoke
from tests.codes import CODE_PLACES, NOTICE_PLACES, codes_in


def marked(file):
    [result] = json.loads(invoke("check", file, "--format", "sarif").stdout)["runs"][0]["results"]
    command = invoke("check", file, "--format", "github").stdout
    return {
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        command.removeprefix("::error file=").partition(",")[0],
    }


def test_paths_are_as_the_repository_has_them(monkeypatch):
    Path("a/b").mkdir(parents=True)
    Path("link").symlink_to("a/b")
    for file in ("./refuted.yaml", "a/../refuted.yaml", "link/../../refuted.yaml", Path("refuted.yaml").absolute()):
        assert marked(file) == {"refuted.yaml"}
    monkeypatch.setenv("GITHUB_WORKSPACE", str(Path.cwd()))
    Path("refuted.yaml").rename("a/refuted.yaml")
    monkeypatch.chdir("a/b")
    assert marked("../refuted.yaml") == {"a/refuted.yaml"}


def test_each_rule_is_described():
    document = json.loads(invoke("check", "refuted.yaml", "warned.yaml", "bad.yaml", "--format", "sarif").stdout)
    rules = {rule["id"]: rule for rule in document["runs"][0]["tool"]["driver"]["rules"]}
    assert document["$schema"].endswith("/sarif-schema-2.1.0.json")
    assert rules["broadcast"]["shortDescription"]["text"] == "Two sizes are neither equal nor 1."
    assert "--ignore" in rules["undeclared-dim"]["help"]["text"]
    assert all(rule["fullDescription"]["text"] for rule in rules.values())


def test_every_code_has_a_description():
    assert codes_in(Path(__file__).parents[2] / "shapez3", CODE_PLACES | NOTICE_PLACES) - set(EXPLANATIONS) == set()


def test_braces_are_no_placeholders():
    [result] = json.loads(as_sarif([Problem("a.yaml", "write {in: [1]}, not {0}")]))["runs"][0]["results"]
    assert result["message"]["text"] == "write {{in: [1]}}, not {{0}}"


@pytest.mark.parametrize(("file", "results"), [("proved.yaml", 0), ("refuted.yaml", 1)])
def test_report_prints_sarif_too(file, results):
    pytest.importorskip("pygraphviz")
    assert len(json.loads(invoke("report", file, "--format", "sarif").stdout)["runs"][0]["results"]) == results
