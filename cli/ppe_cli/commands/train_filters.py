"""`ppe train gate`, `ppe train projection` and `ppe imagine`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ppe_cli.options import (
    BundleOption,
    DeviceOption,
    FilterOption,
    FontsOption,
    SeedOption,
    TuplesOption,
    WordsOption,
    filter_choice,
)

if TYPE_CHECKING:
    from ppe_training.filters.train import TrainedFilter

PHOTOS = "Labelled photos: a folder with a subfolder for each class or a labels.csv, or a CSV of file and label."
PhotosArgument = Annotated[list[Path], Argument(metavar="PHOTOS...", help=PHOTOS)]
NameOption = Annotated[str | None, Option(help="What the bundle calls it. Default: it replaces the usual one.")]
OutOption = Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="Write it here, not into the bundle.")]


def train_gate(
    photos: PhotosArgument,
    name: NameOption = None,
    out: OutOption = None,
    examples: Annotated[
        int, Option(min=16, max=100_000, help="Photos written on. For ViT-B/32, each holds 77 kB.")
    ] = 15_600,
    notes: Annotated[
        int | None, Option(min=0, max=100_000, help="More, for the spotter alone. Default: about half as many.")
    ] = None,
    steps: Annotated[int, Option(min=1, max=1_000_000, help="Of training end to end.")] = 1600,
    seed: SeedOption = 0,
    words: WordsOption = None,
    fonts: FontsOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Train the robust filter, which hides writing from CLIP, and add it to the bundle.

    Example: ppe train gate my-photos --name mine
    """
    import ppe_training
    from ppe_sdk.clip.filters import LEAST_SPOTTER_RECALL, ROBUST

    gate = ppe_training.train_gate(
        photos,
        name=name or ROBUST,
        out=out,
        examples=examples,
        notes=notes,
        steps=steps,
        seed=seed,
        words=words,
        fonts=fonts,
        device=device,
        bundle=bundle,
    )
    _show(gate, out, bundle)
    recall, false_alarms = gate.spotter_recall or 0, gate.spotter_false_alarms or 0
    print(f"its spotter finds {recall:.0%} of held-out notes, and flags {false_alarms:.0%} of the clean photos")
    if recall < LEAST_SPOTTER_RECALL:
        print("that is too few, so find-writing refuses this filter: train it on more photos and --examples")


def train_projection(
    kind: Annotated[str, Argument(help="forget-to-spell or learn-to-spell.")],
    photos: PhotosArgument,
    name: NameOption = None,
    out: OutOption = None,
    dimensions: Annotated[int | None, Option(min=1, help="Default: 256 to forget, 64 to learn.")] = None,
    terms: Annotated[str | None, Option(help="The paper's losses. Default: 123456 to forget, 1345 to learn.")] = None,
    orthogonality: Annotated[float, Option(min=0, max=1000, help="The paper's γ.")] = 0.5,
    tuples: TuplesOption = 5000,
    steps: Annotated[int | None, Option(min=1, max=1_000_000)] = None,
    seed: SeedOption = 0,
    words: WordsOption = None,
    fonts: FontsOption = None,
    bundle: BundleOption = None,
) -> None:
    """Train one of the paper's projections, and add it to the bundle.

    Example: ppe train projection forget-to-spell my-photos --name mine
    """
    import ppe_training

    numbers = None if terms is None else [int(digit) for digit in terms if digit.isdecimal()]
    projection = ppe_training.train_projection(
        kind,
        photos,
        name=name,
        out=out,
        dimensions=dimensions,
        terms=numbers,
        orthogonality=orthogonality,
        tuples=tuples,
        steps=steps,
        seed=seed,
        words=words,
        fonts=fonts,
        bundle=bundle,
    )
    _show(projection, out, bundle)


def _show(trained: "TrainedFilter", out: Path | None, bundle: Path | None) -> None:
    from ppe_sdk.bundle.layout import bundle_folder

    print(out or f"the bundle at {bundle_folder(bundle)} now has the filter {trained.name}; a copy is {trained.path}")
    print(trained.held_out)


def imagine(
    words: Annotated[list[str], Argument(metavar="WORD...", help="A picture is made for each.")],
    filter: FilterOption = "learn-to-spell",
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="Default: imagined.png.")] = None,
    steps: Annotated[int, Option(min=1, max=100_000)] = 100,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Draw what CLIP, through a projection, takes a word to look like, and see whether Tesseract reads it.

    Example: ppe imagine peas --filter learn-to-spell
    """
    import ppe_training
    from ppe_sdk.images.contact_sheet import contact_sheet
    from ppe_sdk.images.writing import check_picture_path, save_picture, unclaimed_name

    check_picture_path(out := out or unclaimed_name(Path("imagined.png")))
    drawn = ppe_training.imagine(words, filter_choice(filter), steps=steps, seed=seed, device=device, bundle=bundle)
    save_picture(contact_sheet([[one.picture] for one in drawn], [one.word for one in drawn]), out)
    print(out)
    if drawn[0].reading is None:
        print("Tesseract is not installed, so nothing was read")
        return
    for one in drawn:
        print(f"{one.word}: Tesseract reads {one.reading!r}")
    whole, in_part = (
        sum(one.letters_read == len(one.word) for one in drawn),
        sum(one.letters_read >= 2 for one in drawn),
    )
    print(f"of {len(drawn)}: the word in {whole}, two of its letters in a row in {in_part}")
