"""The `ppe` command's entry point, where every expected failure becomes one line and an exit status."""

import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

import typer

from ppe_cli import building, editing, evaluating, training

BUILD_PACKAGES = {
    "torch",
    "torchvision",
    "open_clip",
    "timm",
    "onnx",
    "onnx_ir",
    "onnxscript",
    "huggingface_hub",
    "matplotlib",
}
INTERRUPTED = 130


def _group(summary: str) -> typer.Typer:
    return typer.Typer(help=summary, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


app = _group('Edit faces by text, on compiled engines.\n\nExample: ppe edit --seed 3 "grey hair" -o out.png')
for command in (editing.edit, editing.demo, editing.predict, building.build, building.compile, building.info):
    app.command()(command)
train = _group("Train edits, and what they need.\n\nExample: ppe train edit 'purple hair'")
train.command("atlas")(training.train_atlas)
for kind in training.SUMMARIES:
    train.command(kind)(training.edit_trainer(kind))
train.command("attributes")(training.train_attributes)
app.add_typer(train, name="train")
evaluate = _group("Measure quality.\n\nExample: ppe evaluate edits")
evaluate.command("edits")(evaluating.evaluate_edits)
app.add_typer(evaluate, name="evaluate")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if arguments is None else arguments
    logging.getLogger("ppe_sdk").handlers = [logging.StreamHandler()]
    logging.getLogger("ppe_sdk").propagate = False
    try:
        sys.exit(app(list(arguments) or ["--help"], prog_name="ppe", standalone_mode=False))
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(INTERRUPTED)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See --help.", 2)
    except ModuleNotFoundError as error:
        if error.name not in BUILD_PACKAGES:
            raise
        _fail(f"this command needs {error.name}, which comes with ppe-sdk[build]")
    except Exception as error:
        from ppe_sdk import PPEError

        if not isinstance(error, PPEError | OSError | MemoryError):
            raise
        _fail(str(error) or type(error).__name__)


def _fail(message: str, status: int = 1) -> NoReturn:
    print("ppe:", *message.splitlines(), file=sys.stderr)
    sys.exit(status)
