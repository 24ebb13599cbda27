from xml.etree import ElementTree

import pytest

import shapez3

SPEC = {"dims": {"n": "1..8"}, "inputs": {"x": ["n"], "w": [3]}, "graph": {"y": "x + w"}}


@pytest.mark.parametrize("question", [shapez3.check, shapez3.shapes, shapez3.bounds, shapez3.cost])
def test_a_result_shows_its_report_with_names_as_text(question, tmp_path):
    file = tmp_path / "<b>&amp;.yaml"
    file.write_text(str(SPEC | {"assert": ["n < 3 or n > 2"]}))
    result = question(file)
    shown = ElementTree.fromstring(result._repr_html_())
    assert [line.rstrip() for line in "".join(shown.itertext()).splitlines()] == str(result).splitlines()
    assert {each.tag for each in shown.iter()} == {"pre", "span"}
