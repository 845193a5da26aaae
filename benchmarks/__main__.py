"""Every benchmark for the CPU, or the named parts: `make benchmark`. Use a quiet Linux machine."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.bench import Bench
from ppe_models.device import keep_freed_memory
from ppe_sdk import Editor
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.runtimes.threads import usable_cores

PARTS = ("peers", "interfaces", "load", "fairness", "http_rates", "scale", "making")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument("--photos", type=Path, help="a folder of small JPEGs; default: generated ones of 500×375")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")
keep_freed_memory()  # For every contender in this process alike.
with Editor() as editor:
    report = editor.engines[1]
print(f"{report.device}, {usable_cores()} cores, {report.backend} {report.precision}")
if report.precision == "fp32":
    print("This device has no bf16 or fp16, which the published ratios rely on.")
with tempfile.TemporaryDirectory() as scratch:
    bench = Bench(Bundle().folder, Path(scratch), arguments.photos)
    for part in arguments.parts or PARTS:
        import_module(f"benchmarks.{part}").run(bench)
