"""Runs the examples in the README and docs/.

A `yaml` block whose first line is a comment with a file name (`# model.yaml`) is saved under that name. In a `console`
block, each `$ shapez3 ...` must print what follows it, timings aside; `...` there stands for any text. A `pycon`
block is a doctest.
A `python` block that is named likewise (`# export.py`) exports a model, and is run before them.
"""

import doctest
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from tests.cli.commands import invoke
from tests.codes import CODE_PLACES, NOTICE_PLACES, codes_in

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def pages(holding):
    return pytest.mark.parametrize("page", [p for p in PAGES if holding in p.read_text("utf-8")], ids=lambda p: p.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def untimed(report):
    return re.sub(r'[\d.]+ s\)|"seconds": [\d.e-]+', "TIME", report).strip()


@pages(holding="$ shapez3 check examples/")
def test_the_example_modules_give_what_the_page_shows(page, monkeypatch):
    pytest.importorskip("torch")
    pytest.importorskip("jaxtyping")
    monkeypatch.chdir(ROOT)
    for transcript in blocks(page, "console"):
        if " examples/" in transcript:
            replay(transcript)


@pages(holding="```console")
def test_commands_print_what_the_page_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for block in blocks(page, "yaml"):
        if named := re.match(r"# ([\w-]+\.yaml)\n", block):
            Path(named[1]).write_text(block, "utf-8")
    for block in blocks(page, "python"):
        if named := re.match(r"# ([\w-]+\.py)\n", block):
            pytest.importorskip("torch")
            pytest.importorskip("onnxscript")
            Path(named[1]).write_text(block, "utf-8")
            runpy.run_path(named[1])
    transcripts = [block for block in blocks(page, "console") if not block.startswith("$ hf ")]
    assert transcripts
    for transcript in transcripts:
        if " examples/" not in transcript:
            replay(transcript)


def test_the_published_model_is_refuted_as_the_readme_shows(tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    [transcript] = [block for block in blocks(ROOT / "README.md", "console") if block.startswith("$ hf ")]
    download, _, rest = transcript.partition("\n")
    try:
        hub.hf_hub_download(*download.split()[3:5], local_dir=tmp_path)
    except OSError as error:
        pytest.skip(f"the model cannot be fetched: {error}")
    monkeypatch.chdir(tmp_path)
    replay(rest)


def replay(transcript):
    for example in re.split(r"(?m)^\$ ", transcript)[1:]:
        command, _, shown = example.partition("\n")
        program, *arguments = shlex.split(command)
        assert program == "shapez3"
        printed = invoke(*arguments).output
        alike = doctest.OutputChecker().check_output(untimed(shown), untimed(printed), doctest.ELLIPSIS)
        assert alike, f"$ {command}\n{printed}"


def test_every_code_is_on_its_page():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("shapez3/**/*.py"))
    rows = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/finding-codes.md").read_text("utf-8"))
    listed = {code for row in rows for code in re.findall(r"`([\w-]+)`", row)}
    assert codes_in(ROOT / "shapez3", CODE_PLACES | NOTICE_PLACES) - listed == set()
    assert [code for code in listed if f'"{code}"' not in source] == []


@pages(holding="```pycon")
def test_python_gives_what_the_page_shows(page, monkeypatch):
    if ">>> import torch" in page.read_text("utf-8"):
        pytest.importorskip("torch")
    monkeypatch.chdir(ROOT)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, None, None)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted and not outcome.failed


@pages(holding="](")
def test_links_lead_somewhere(page):
    targets = re.findall(r"\[[^\]\n]+\]\((?!https?:)([\w./-]+)(?:#[\w-]*)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_an_op_is_added_as_the_architecture_page_shows(monkeypatch):
    torch = pytest.importorskip("torch")
    from shapez3.dialects import promotion, registry
    from shapez3.trace.tensor import Tensor
    from shapez3.trace.tracer import require
    from tests.dialects.torch import harness

    monkeypatch.setitem(registry.all_ops(), "outer_sum", None)
    rule, entry = blocks(ROOT / "docs/architecture.md", "python")
    names = {"op": registry.op, "Tensor": Tensor, "require": require, "result_dtype": promotion.result_dtype}
    exec(f"from __future__ import annotations\n{rule}", names)
    assert harness.compare(eval(entry, {"Oracle": harness.Oracle, "torch": torch})) == {"rank"}
