"""Telling a spec, even a broken one, from the other YAML and JSON files of a project.

It goes by the keys at the top, and does not parse YAML: broken specs and Helm templates alike would not parse.
"""

from __future__ import annotations

import json
import re
from pathlib import Path

from shapez3.contract.document import SECTIONS
from shapez3.contract.setup import SETUP_SECTIONS
from shapez3.language import limits

_KEY = re.compile(r"""^([ \t]*(?:- +)?)["']?([\w$][\w$./ -]{0,80}?)["']? *:""", re.MULTILINE)
_LIST = re.compile(r"^- ", re.MULTILINE)
_SHAPE = re.compile(r""":\s*["']?\[|\bshape["']?:""")
_MODEL_FILE = re.compile(r"\.(?:onnx|ort\b|pb\b|py:\w)", re.IGNORECASE)
_RELEASE = re.compile(r"\d\.\d+\.\d")  # the version of a package, as a spec's is a whole number
_MAPPING = re.compile(r":\s")


def outline_of(path: Path) -> dict[str, str] | None:
    """The text under each top-level key. None if the file is plainly no spec; in doubt, it is one."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limits.FILE_BYTES)
    except OSError:
        return {}  # checking it will say why
    text = data.decode(json.detect_encoding(data), "replace")
    outline = _of_json(text) if path.suffix.lower() == ".json" else _of_lines(text)
    if path.stem.lower().endswith(".shapez3"):
        return outline or {}
    return outline if outline is not None and _may_be_spec(outline) else None


def _of_json(text: str) -> dict[str, str] | None:
    """An empty file is no spec: the shell makes one for `check . --format json > results.json`."""
    if not text.strip():
        return None
    try:
        value, _ = json.JSONDecoder().raw_decode(text.lstrip())
        if not isinstance(value, dict) or not value:
            return None
        return {key: json.dumps(each) if _section(key) else "" for key, each in value.items()}
    except (ValueError, RecursionError):
        return _of_lines(text)


def _of_lines(text: str) -> dict[str, str] | None:
    keys = list(_KEY.finditer(text))
    if not keys:
        return None if _LIST.search(text) else {}
    # The first key sets the level, so that a later one which lost its indentation does not hide the others.
    top = [key for key in keys if len(key[1]) <= len(keys[0][1])]
    ends = [*(key.start() for key in top[1:]), len(text)]
    return {key[2]: text[key.end() : end] for key, end in zip(top, ends)}


def _section(key: str) -> str | None:
    """The section that a key names, or is a slip for."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(key.lower(), SECTIONS, n=1, cutoff=0.75)), None)


def _may_be_spec(outline: dict[str, str]) -> bool:
    """One key that only a spec would have decides. Else the keys that a spec may have must not be outnumbered."""
    if "using" in outline.get("runs", "") and "graph" not in outline:
        return False  # a GitHub action, which has `inputs` and `outputs` too
    balance = 0
    for key, body in outline.items():
        section = _section(key)
        if key == "graph" or (section == "inputs" and _SHAPE.search(body)):
            return True
        section = "model" if section == "models" else section
        is_mapping = section == "model" and _MAPPING.search(re.sub("#.*", "", body))
        if section == "model" and not is_mapping and _MODEL_FILE.search(body):
            return True
        if section in (None, "loop", *SETUP_SECTIONS) or is_mapping or (section == "version" and _RELEASE.search(body)):
            balance -= 1
        elif section not in ("name", "version", "inputs", "model"):  # which many other files have
            balance += 1
    return balance >= 0
