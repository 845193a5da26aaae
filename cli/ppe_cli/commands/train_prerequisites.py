"""`ppe train atlas`, `ppe train encoder` and `ppe train attributes`: what a generator needs before it can edit."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppe_cli.options import AttributesOption, BundleOption, DeviceOption, IdentityOption, ImageSetOption


def train_atlas(
    bundle: BundleOption = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it here, and leave the bundle alone.")] = None,
    faces: Annotated[int, Option(min=2, max=4096, help="How many faces the gradients are averaged over.")] = 48,
    components: Annotated[int, Option(min=4, max=512, help="How many directions of the embedding are mapped.")] = 112,
    images: Annotated[int, Option(min=16, max=100_000, help="How many faces are surveyed first.")] = 512,
    attributes: AttributesOption = None,
    image_set: ImageSetOption = None,
    identity: IdentityOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Fit the atlas that lets a bundle's generator be edited by any text. Run again, it resumes.

    Example: ppe train atlas --bundle ffhq
    """
    import ppe_training
    from ppe_sdk.bundle.layout import bundle_folder

    path = ppe_training.train_atlas(
        out=out,
        faces=faces,
        components=components,
        images=images,
        attributes=attributes,
        image_set=image_set,
        identity=identity,
        device=device,
        bundle=bundle,
    )
    print(path if out else f"the bundle at {bundle_folder(bundle)} now edits by text; a copy of its atlas is {path}")


def train_encoder(
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it here, and leave the bundle alone.")] = None,
    faces: Annotated[int, Option(min=2, max=1_000_000, help="How many are rendered. Each holds 77 kB.")] = 14336,
    steps: Annotated[int, Option(min=1, max=10_000_000, help="Of 32 faces each.")] = 2400,
    dimensions: Annotated[int, Option(min=1, max=1024, help="Of the space of latents.")] = 384,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Train the small encoder that lets a bundle's generator edit photos. Run again, it resumes.

    Example: ppe train encoder --bundle my-generator
    """
    import ppe_training
    from ppe_sdk.bundle.layout import bundle_folder

    encoder = ppe_training.train_encoder(
        out=out, faces=faces, steps=steps, dimensions=dimensions, device=device, bundle=bundle
    )
    print(f"{encoder.path} explains {encoder.explained:.0%} of how unseen faces vary")
    print(
        f"deploy it with `ppe build --encoder {out}`" if out else f"the bundle at {bundle_folder(bundle)} now uses it"
    )


def train_attributes(
    category: Annotated[str, Argument(help='A feature of the face, such as "eyes" or "nose".')],
    count: Annotated[int, Option(min=1, max=100)] = 12,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="Write the whole hierarchy, with these added.")
    ] = None,
    attributes: AttributesOption = None,
) -> None:
    """Propose a category's attributes with BERT's fill-mask, for you to sort and use as --attributes.

    Example: ppe train attributes lips -o attributes.json
    """
    from ppe_training import propose_attributes

    print("\n".join(propose_attributes(category, count, out=out, attributes=attributes)))
