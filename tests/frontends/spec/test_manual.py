import re
from pathlib import Path

import pytest

from tests.frontends.spec.helpers import checked

MANUAL = Path(__file__).parents[3] / "docs" / "spec-language.md"


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL))
def test_example_is_proved(example):
    assert checked(example).verdict == "proved"
