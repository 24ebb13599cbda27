import argparse
import compileall
import os
import platform
import tempfile
from pathlib import Path

import shapez3
import shapez3_cli
from benchmarks import peers, scaling

PARTS = {
    "peers": peers.compare,
    "modules": peers.modules,
    "start": scaling.start_up,
    "growth": scaling.growth,
    "jobs": scaling.jobs,
}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description="Time shapez3 beside its peers, and itself.")
    parser.add_argument("contracts", nargs="?", type=Path, help="a folder of contracts; else models are built")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone; repeatable")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the least of this many")
    options = parser.parse_args()
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for package in (shapez3, shapez3_cli):  # as an installed copy has them
        compileall.compile_dir(package.__path__[0], quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only or PARTS:
            print(f"\n== {name}")
            PARTS[name](Path(scratch), options)


main()
