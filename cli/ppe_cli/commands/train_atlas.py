"""`ppe train atlas`."""

from pathlib import Path
from typing import Annotated

from typer import Option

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
