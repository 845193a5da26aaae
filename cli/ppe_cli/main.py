"""The `ppe` command's entry point, where every expected failure becomes one line and an exit status."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import typer

from ppe_cli import building, editing, embedding, evaluating, filtering, serving, training

# The extra that brings each package.
EXTRAS = {"gradio": "studio", "pyarrow": "parquet", "ray": "ray"} | dict.fromkeys(
    (
        "torch",
        "torchvision",
        "open_clip",
        "timm",
        "onnx",
        "onnx_ir",
        "onnxscript",
        "huggingface_hub",
        "matplotlib",
        "transformers",
    ),
    "build",
)
INTERRUPTED = 130


def _group(summary: str) -> typer.Typer:
    return typer.Typer(help=summary, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


app = _group(
    'Face editing by text, and embeddings that writing cannot fool.\n\nExample: ppe edit me.jpg "smiling" -o out.jpg'
)
for command in (
    *(editing.edit, editing.invert, editing.demo, editing.predict),
    *(embedding.embed, embedding.classify, embedding.find_writing, filtering.imagine),
    *(building.build, building.compile, building.info, serving.serve, serving.studio),
):
    app.command()(command)
train = _group("Train edits, filters, and what they need.\n\nExample: ppe train edit 'purple hair'")
train.command("atlas")(training.train_atlas)
for kind in training.SUMMARIES:
    train.command(kind)(training.edit_trainer(kind))
train.command("attributes")(training.train_attributes)
train.command("encoder")(training.train_encoder)
train.command("gate")(filtering.train_gate)
train.command("projection")(filtering.train_projection)
app.add_typer(train, name="train")
evaluate = _group("Measure quality.\n\nExample: ppe evaluate edits")
evaluate.command("edits")(evaluating.evaluate_edits)
evaluate.command("filters")(filtering.evaluate_filters)
app.add_typer(evaluate, name="evaluate")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if arguments is None else arguments
    logging.getLogger("ppe_sdk").handlers = [logging.StreamHandler()]
    logging.getLogger("ppe_sdk").propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Its failures are reported as errors here.
    # The picture reader has its own limit, past Pillow's warning.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        sys.exit(app(list(arguments) or ["--help"], prog_name="ppe", standalone_mode=False))
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(INTERRUPTED)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See --help.", 2)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        _fail(f"this command needs {error.name}, which comes with ppe-sdk[{EXTRAS[error.name]}]")
    except Exception as error:
        from ppe_sdk import PPEError

        if not isinstance(error, PPEError | OSError | MemoryError):
            raise
        _fail(str(error) or type(error).__name__)


def _fail(message: str, status: int = 1) -> NoReturn:
    print("ppe:", *message.splitlines(), file=sys.stderr)
    sys.exit(status)
