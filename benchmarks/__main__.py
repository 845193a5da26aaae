"""Every benchmark for the CPU, or the named parts: `make benchmark`. Use a quiet Linux machine."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.floors import peak_bytes, peak_operations
from ppe_models.device import keep_freed_memory
from ppe_sdk import Editor
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.runtimes.threads import usable_cores

PARTS = ("generators", "embeddings", "interfaces", "load", "fairness", "http_rates", "scale", "making")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument("--photos", type=Path, help="a folder of small JPEGs; default: generated ones of 500×375")
parser.add_argument("--model", action="append", help="for `embeddings`; default: all four")
parser.add_argument(
    "--eager", action="store_true", help="leave out torch.compile, which takes minutes for each network"
)
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")
keep_freed_memory()  # For every contender in this process alike.
with Editor() as editor:
    report = editor.engines[1]
print(f"{report.device}, {usable_cores()} cores, {report.backend} {report.precision}")
print(f"Matrix products reach {peak_operations() / 1e12:.2f} TFLOP/s, and memory {peak_bytes() / 1e9:.0f} GB/s.")
with tempfile.TemporaryDirectory() as scratch:
    bench = Bench(Bundle().folder, Path(scratch), arguments.photos, arguments.model, not arguments.eager)
    for part in arguments.parts or PARTS:
        import_module(f"benchmarks.{part}").run(bench)
