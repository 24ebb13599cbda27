"""Lets `.ci/run` test in two environments without running a test twice.

If `SHAPEZ3_PASSED_TESTS` names a file, the tests listed there are left out, and those that pass are added to it.
"""

import json
import os
from pathlib import Path

RECORD = os.environ.get("SHAPEZ3_PASSED_TESTS")


def passed_before():
    return json.loads(Path(RECORD).read_text()) if RECORD and Path(RECORD).exists() else []


def pytest_collection_modifyitems(config, items):
    if passed := set(passed_before()):
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]


def pytest_terminal_summary(terminalreporter, config):
    if RECORD and not hasattr(config, "workerinput"):
        passed = [report.nodeid for report in terminalreporter.stats.get("passed", ())]
        Path(RECORD).write_text(json.dumps(passed_before() + passed))
