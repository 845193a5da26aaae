"""The `ppe` command's entry point, where every expected failure becomes one line and an exit status."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NoReturn

import typer

from ppe_cli.commands import (
    build,
    edit,
    embed,
    evaluate,
    people,
    serve,
    train_atlas,
    train_attributes,
    train_edits,
    train_encoder,
    train_filters,
    train_parser,
    train_reader,
    train_restorer,
)

# The extra that brings each package.
EXTRAS = {"pyarrow": "parquet", "ray": "ray"} | dict.fromkeys(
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
    'Face editing by text, and embeddings that resist written words.\n\nExample: ppe edit me.jpg "smiling" -o out.jpg'
)
train_group = _group("Train edits, filters, and what they need.\n\nExample: ppe train edit 'purple hair'")
evaluate_group = _group("Measure quality.\n\nExample: ppe evaluate edits")
COMMANDS: dict[typer.Typer, dict[str, Callable[..., None]]] = {
    app: {
        "edit": edit.edit,
        "faces": people.faces,
        "parse": people.parse,
        "invert": edit.invert,
        "demo": edit.demo,
        "predict": edit.predict,
        "embed": embed.embed,
        "search": embed.search,
        "classify": embed.classify,
        "find-writing": embed.find_writing,
        "imagine": train_filters.imagine,
        "build": build.build,
        "compile": build.compile,
        "check": build.check,
        "info": build.info,
        "serve": serve.serve,
        "studio": serve.studio,
    },
    train_group: {
        "all": train_edits.train_all,
        "atlas": train_atlas.train_atlas,
        "edit": train_edits.train_direction,
        "mapper": train_edits.train_mapper,
        "attributes": train_attributes.train_attributes,
        "encoder": train_encoder.train_encoder,
        "parser": train_parser.train_parser,
        "portraits": train_restorer.prepare_portraits,
        "restorer": train_restorer.train_restorer,
        "reader": train_reader.train_reader,
        "gate": train_filters.train_gate,
        "projection": train_filters.train_projection,
    },
    evaluate_group: {"edits": evaluate.evaluate_edits, "filters": evaluate.evaluate_filters},
}
for group, commands in COMMANDS.items():
    for name, command in commands.items():
        group.command(name)(command)
app.add_typer(train_group, name="train")
app.add_typer(evaluate_group, name="evaluate")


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
