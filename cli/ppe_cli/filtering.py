"""`ppe train gate`, `ppe train projection`, `ppe evaluate filters` and `ppe imagine`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from ppe_cli.options import BundleOption, DeviceOption, FilterOption, FontsOption, WordsOption, filter_choice

if TYPE_CHECKING:
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.filters import Filter

PHOTOS = "Labelled photos: a folder with a subfolder for each class or a labels.csv, or a CSV of file and label."
PhotosArgument = Annotated[list[Path], Argument(metavar="PHOTOS...", help=PHOTOS)]
NameOption = Annotated[str | None, Option(help="What the bundle calls it. Default: it replaces the usual one.")]
OutOption = Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="Write it here, not into the bundle.")]
TuplesOption = Annotated[int, Option(min=16, max=10_000_000, help="How many to train on.")]
HELD_OUT_TUPLES = 2000


def train_gate(
    photos: PhotosArgument,
    name: NameOption = None,
    out: OutOption = None,
    examples: Annotated[
        int, Option(min=16, max=100_000, help="Photos written on. Each holds 77 kB of memory.")
    ] = 13_125,
    steps: Annotated[int, Option(min=1, max=1_000_000, help="Of training end to end.")] = 1000,
    seed: Annotated[int, Option(min=0, max=2**31)] = 0,
    words: WordsOption = None,
    fonts: FontsOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Train the robust filter, which hides writing from CLIP, and add it to the bundle.

    Example: ppe train gate my-photos --name mine
    """
    from ppe_sdk import Embedder
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.filters import LEAST_SPOTTER_RECALL, NONE, ROBUST
    from ppe_training.evaluation.filters import markdown, written_on_accuracy
    from ppe_training.spelling.gate import GateTrainer, Settings
    from ppe_training.spelling.sources import Sources, spread_over_classes

    opened, sources, name = Bundle(bundle), Sources.read(photos, words, fonts), _checked(name or ROBUST, out)
    training = sources.part(held_out=False)
    training = replace(training, photos=spread_over_classes(training.photos, examples))
    with Embedder(bundle, NONE) as embedder:
        clean = embedder.embed_images([photo.path for photo in training.photos])
    trainer = GateTrainer(opened.manifest.clip, training, Settings(examples, steps, seed), device)
    trained = trainer.train(name, clean, sources.part(held_out=True))
    _keep(opened, trained, out)
    with Embedder(bundle, NONE) as embedder:
        held_out, size = sources.part(held_out=True), opened.manifest.clip.image_size
        choices: list[str | Path] = [NONE, out or name]
        table = {str(one): written_on_accuracy(embedder, one, held_out, size) for one in choices}
    print(markdown("Held-out photos", table))
    recall, false_alarms = trained.record["spotter_recall"], trained.record["spotter_false_alarms"]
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
    seed: Annotated[int, Option(min=0, max=2**31)] = 0,
    words: WordsOption = None,
    fonts: FontsOption = None,
    bundle: BundleOption = None,
) -> None:
    """Train one of the paper's projections, and add it to the bundle.

    Example: ppe train projection forget-to-spell my-photos --name mine
    """
    from ppe_sdk import Embedder
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.filters import NONE
    from ppe_training.evaluation.filters import markdown, tuple_tasks
    from ppe_training.spelling import projection
    from ppe_training.spelling.sources import Sources
    from ppe_training.spelling.tuples import embed_tuples

    if kind not in projection.RECIPES:
        raise BadParameter(f"the kind is {' or '.join(projection.RECIPES)}, not {kind!r}.")
    opened, usual, name = Bundle(bundle), projection.RECIPES[kind], _checked(name or kind, out)
    chosen = usual.terms if terms is None else tuple(sorted({int(digit) for digit in terms if digit.isdecimal()}))
    recipe = replace(usual, dimensions=dimensions or usual.dimensions, terms=chosen, orthogonality=orthogonality)
    recipe = replace(recipe, steps=steps or usual.steps, seed=seed)
    projection.check_recipe(recipe, opened.manifest.clip.dimensions)
    sources, clip = Sources.read(photos, words, fonts), opened.manifest.clip
    with Embedder(bundle, NONE) as embedder:
        training = embed_tuples(embedder, clip, sources.part(held_out=False), tuples)
        held_out = embed_tuples(embedder, clip, sources.part(held_out=True), min(tuples, HELD_OUT_TUPLES))
    trained = projection.train_projection(training, recipe, name)
    _keep(opened, trained, out)
    matrices = {NONE: None, name: trained.arrays["projection"]}
    print(markdown("Held out", {key: tuple_tasks(held_out, matrix) for key, matrix in matrices.items()}))


def _checked(name: str, out: Path | None) -> str:
    from ppe_sdk.files import check_writable
    from ppe_sdk.trained_files import check_filter_name

    if out is not None:
        check_writable(out)
    return check_filter_name(name)


def _keep(bundle: "Bundle", trained: "Filter", out: Path | None) -> None:
    from ppe_sdk.files import write_bytes
    from ppe_sdk.trained_files import install_filter

    if out is None:
        copy = install_filter(bundle, trained)
        print(f"the bundle at {bundle.folder} now has the filter {trained.name}; a copy is {copy}", flush=True)
    else:
        write_bytes(out, trained.encode(bundle.manifest.clip))
        print(out, flush=True)


def evaluate_filters(
    attacks: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Photos with a labels.csv of file, object and word.")
    ] = None,
    clean: Annotated[list[Path] | None, Option(metavar="DIR", help="Labelled photos with no attack.")] = None,
    reading: Annotated[
        Path | None, Option(metavar="DIR", help="Photos of words, with a labels.csv of file and word.")
    ] = None,
    photos: Annotated[list[Path] | None, Option(metavar="DIR", help="Training photos, for Tables 1 to 4.")] = None,
    ablate: Annotated[
        bool, Option("--ablate", help="Also train the projections of Tables 3 to 5 and Figure 5.")
    ] = False,
    filters: Annotated[list[str] | None, Option("--filter", help="Default: all in the bundle.")] = None,
    plots: Annotated[Path, Option(metavar="DIR", help="Where the plots go.")] = Path(),
    tuples: TuplesOption = 5000,
    steps: Annotated[int | None, Option(min=1, help="For each ablation.")] = None,
    words: WordsOption = None,
    fonts: FontsOption = None,
    bundle: BundleOption = None,
) -> None:
    """Print the spelling paper's tables and draw its figures, for the sets that are given.

    Example: ppe evaluate filters --attacks rta100 --clean caltech101
    """
    from ppe_sdk import Embedder
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.filters import NONE
    from ppe_training.evaluation.filter_report import FilterReport
    from ppe_training.spelling.sources import Sources

    if not (attacks or clean or reading or photos) or (ablate and not photos):
        raise BadParameter("give --attacks, --clean, --reading or --photos; --ablate needs --photos.")
    with Embedder(bundle, NONE) as embedder:
        report = FilterReport(Bundle(bundle), embedder, list(map(filter_choice, filters or embedder.filters)), plots)
        if attacks or clean:
            print(report.robustness(attacks or [], clean or []), flush=True)
        if photos:
            sources = Sources.read(photos, words, fonts)
            for table in report.spelling(sources, tuples if ablate else 0, min(tuples, HELD_OUT_TUPLES), steps):
                print(table, flush=True)
        if reading:
            print(report.reading(reading))


def imagine(
    words: Annotated[list[str], Argument(metavar="WORD...", help="A picture is made for each.")],
    filter: FilterOption = "learn-to-spell",
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="Default: imagined.png.")] = None,
    steps: Annotated[int, Option(min=1, max=100_000)] = 100,
    seed: Annotated[int, Option(min=0, max=2**31)] = 0,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Draw what CLIP, through a projection, takes a word to look like, and see whether Tesseract reads it.

    Example: ppe imagine peas --filter learn-to-spell
    """
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.filters import load_filter
    from ppe_sdk.images.contact_sheet import contact_sheet
    from ppe_sdk.images.writing import check_picture_path, save_picture, unclaimed_name
    from ppe_sdk.tokenizer import Tokenizer, clean
    from ppe_training.spelling.imagining import Imaginer, has_tesseract, letters_read

    opened, words = Bundle(bundle), list(map(clean, words))
    chosen, tokenizer = load_filter(opened, filter_choice(filter)), Tokenizer.of(opened)
    if chosen.spotter:
        raise BadParameter("the filter must be a projection, or none.")
    check_picture_path(out := out or unclaimed_name(Path("imagined.png")))
    for word in words:
        tokenizer.encode(word)
    imaginer = Imaginer(opened.manifest.clip, chosen.projection, device)
    pictures = [imaginer.imagine(word, steps, seed) for word in words]
    save_picture(contact_sheet([[picture] for picture in pictures], words), out)
    print(out)
    if not has_tesseract():
        print("Tesseract is not installed, so nothing was read")
        return
    readings = [letters_read(picture, word) for picture, word in zip(pictures, words, strict=True)]
    for word, (text, _) in zip(words, readings, strict=True):
        print(f"{word}: Tesseract reads {text!r}")
    whole = sum(shared == len(word) for word, (_, shared) in zip(words, readings, strict=True))
    print(f"of {len(words)}: the word in {whole}, two of its letters in a row in {sum(n >= 2 for _, n in readings)}")
