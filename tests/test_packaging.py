"""The package list is written by hand, because `cli/` is installed under another name."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_folder_of_source_is_a_listed_package():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join((package, *source.parent.relative_to(ROOT / folder).parts))
        for package, folder in setuptools["package-dir"].items()
        for source in (ROOT / folder).rglob("*.py")
    }
    assert set(setuptools["packages"]) == found
    assert {name.partition(".")[0] for name in found} == {"shapez3", "shapez3_cli"}
