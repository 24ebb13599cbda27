"""Shows that the tests can fail: drops each check in the op rules in turn, and lists those that no test notices.

    python -m tests.mutation [--only TEXT]... [PYTEST ARGUMENTS]

A site is a call, in shapez3/dialects or shapez3/shape_rules, of `require`, `refuse`, a `require_...` helper, or a
helper from another module there that makes such a call (`agreed`, `axis_of`, `broadcast_to`). One run of the rules'
tests records which of them make each site fail. Then, for each site, a forked process in which the site checks
nothing runs just those tests, the quickest first, until one fails. No file is edited. `--only` keeps the sites whose
`path:line name` holds the text. The exit status is 1 if a site goes unnoticed, or a test fails with nothing dropped.
"""

import argparse
import ast
import gc
import os
import pickle
import signal
import sys
import time
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pytest
from _pytest.runner import runtestprotocol

from shapez3.trace import tracer

ROOT = Path(tracer.__file__).parents[2]
RULE_FOLDERS = ("dialects", "shape_rules")
TEST_FOLDERS = (*RULE_FOLDERS, "control", "values")
MOST_SYMBOLIC = 6  # tests tried of those in which a site's condition was open, but never plainly false
MOST_SECONDS = 600  # for one site


class Site(NamedTuple):
    path: str
    line: int
    name: str

    def __str__(self):
        return f"{Path(self.path).relative_to(ROOT)}:{self.line} {self.name}"


def calls_in(tree):
    """Each call, as the name called and its line."""
    for call in ast.walk(tree):
        if isinstance(call, ast.Call):
            method = getattr(call.func, "attr", "")  # one named `refuse` is not the tracer's
            yield getattr(call.func, "id", "" if method == "refuse" else method), call.func.end_lineno


def is_check(name):
    return name in ("require", "refuse") or name.startswith("require_")


def checking_functions(tree):
    """The names of a module's functions that check, themselves or through others of that module."""
    callees = {
        each.name: {name for name, _ in calls_in(each)} for each in tree.body if isinstance(each, ast.FunctionDef)
    }
    found = {name for name, called in callees.items() if any(map(is_check, called))}
    while more := {name for name, called in callees.items() if called & found} - found:
        found |= more
    return found


def find_sites():
    """Imports each module as it is read, so that the lines are those of the code that runs."""
    trees = {}
    paths = (path for folder in RULE_FOLDERS for path in sorted((ROOT / "shapez3" / folder).rglob("*.py")))
    for path in (path for path in paths if path.parent.name != "aten"):  # PyTorch's samples measure those
        module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
        trees[module] = ast.parse(path.read_text(encoding="utf-8"))
    helpers = {(module.__name__, name) for module, tree in trees.items() for name in checking_functions(tree)}
    sites = set()
    for module, tree in trees.items():
        for name, line in calls_in(tree):
            home = getattr(vars(module).get(name), "__module__", None)
            if is_check(name) or (home != module.__name__ and (home, name) in helpers):
                sites.add(Site(module.__file__, line, name))
    return sites


class Switchboard:
    """Stands between the rules and the tracer's checks. It notes the sites that can fail, and drops one if told to."""

    def __init__(self, sites):
        self.sites, self.dropped, self.seen = sites, None, {}
        self._intercept(tracer.require, lambda condition, *_: condition)
        self._intercept(tracer.require_between, lambda holds, fails, *_: False if fails is True else holds)
        self._intercept(tracer.refuse, lambda *_: False)

    def _intercept(self, check, condition_in):
        def intercepted(*arguments, **keywords):
            condition = condition_in(*arguments)
            if condition is not True:
                callers = list(self._callers(sys._getframe(1), check.__name__))
                if self.dropped in callers:
                    return None
                for site in callers:
                    self.seen[site] = self.seen.get(site) or condition is False
            return check(*arguments, **keywords)

        for name, module in list(sys.modules.items()):
            if name.startswith("shapez3.") and module is not tracer and vars(module).get(check.__name__) is check:
                setattr(module, check.__name__, intercepted)

    def _callers(self, frame, callee):
        while frame and not frame.f_code.co_name.startswith("test"):
            if (site := Site(frame.f_code.co_filename, frame.f_lineno, callee)) in self.sites:
                yield site
            frame, callee = frame.f_back, frame.f_code.co_name


def forked(work, seconds=0):
    """What the work returns in a process of its own, or None if that dies."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.alarm(seconds)
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(work(), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(answer) if answer else None


def fails(item, following=None):
    return any(report.failed for report in runtestprotocol(item, log=False, nextitem=following))


class Mutation:
    """The pytest plugin. Its own process runs no test, so it has no threads or cached results to hand down."""

    def __init__(self, sites):
        self.board, self.outcomes, self.broken = Switchboard(sites), Counter(), []

    def record(self, items):
        """By site, the tests that reach it as (only symbolically, seconds, number); and the tests that fail."""
        tests, broken = defaultdict(list), []
        for number, (item, following) in enumerate(zip(items, [*items[1:], None])):
            self.board.seen, start = {}, time.process_time()
            if fails(item, following):
                broken.append(item.nodeid)
                continue
            for site, is_false in self.board.seen.items():
                tests[site].append((not is_false, time.process_time() - start, number))
        return tests, broken

    def is_noticed(self, site, items):
        self.board.dropped = site
        return any(map(fails, items))

    def outcome(self, site, tests, items):
        failing = [number for is_open, _, number in sorted(tests) if not is_open]
        chosen = failing or [number for *_, number in sorted(tests)[:MOST_SYMBOLIC]]
        noticed = bool(chosen) and forked(lambda: self.is_noticed(site, [items[n] for n in chosen]), MOST_SECONDS)
        if noticed is None:
            return "no answer"
        return "noticed" if noticed else "not noticed" if failing else "never fails"

    def pytest_collection_modifyitems(self, items):
        # It repeats every comparison, and would be credited with those that it is the first to run.
        items[:] = [item for item in items if item.name != "test_every_code_has_a_negative_test"]

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            raise session.Interrupted("a test module cannot be imported")
        import_module("torch")
        gc.freeze()
        tests, self.broken = forked(lambda: self.record(session.items))
        for name in self.broken:
            print(f"fails with nothing dropped: {name}", flush=True)
        for site in sorted(self.board.sites, key=lambda site: (not all(each[0] for each in tests[site]), site)):
            outcome = self.outcome(site, tests[site], session.items)
            self.outcomes[outcome] += 1
            if outcome != "noticed":
                print(f"{outcome}: {site}", flush=True)
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", metavar="TEXT")
    options, rest = parser.parse_known_args()
    sites = {site for site in find_sites() if any(text in str(site) for text in options.only or [""])}
    plugin, folders = Mutation(sites), [str(ROOT / "tests" / name) for name in TEST_FOLDERS]
    status = pytest.main(["-qq", "--tb=no", "-p", "no:cacheprovider", *(rest or folders)], [plugin])
    print(f"{len(sites)} sites:", ", ".join(f"{count} {outcome}" for outcome, count in plugin.outcomes.most_common()))
    return status or bool(plugin.broken) or plugin.outcomes["noticed"] < len(sites)


if __name__ == "__main__":
    sys.exit(main())
