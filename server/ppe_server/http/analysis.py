"""The calls that OpenAI's API has no place for: classifying, finding writing and faces, and plans."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ppe_sdk.embedding.classification import TEMPLATE
from ppe_server.core.requests import EditOptions
from ppe_server.http.edits import Step
from ppe_server.http.errors import blaming
from ppe_server.http.inputs import DataUri, FilterName, TheCall, TheService, filter_named, read_data_uri, read_pictures

router = APIRouter(prefix="/v1", tags=["ppe-sdk"])


class Strict(BaseModel, extra="forbid"):
    pass


class PicturesRequest(Strict):
    images: list[DataUri]
    model: FilterName = None


class ClassifyRequest(PicturesRequest):
    labels: list[str]
    template: str | list[str] = Field(TEMPLATE, description="With {} where each label goes. Several are averaged.")
    top: int = Field(5, ge=1, le=1000, description="How many of the likeliest labels get their probability listed.")


class Classification(BaseModel):
    label: str
    probabilities: dict[str, float] = Field(description="The likeliest comes first.")


class Writing(BaseModel):
    score: float = Field(description="How likely it is that there is any.")
    amount: float = Field(description="The share of the picture that holds some.")
    boxes: list[tuple[float, float, float, float]] = Field(description="Left, top, right and bottom, from 0 to 1.")


class FacesRequest(Strict):
    image: DataUri


class Face(BaseModel):
    box: tuple[int, int, int, int] = Field(description="Left, top, right and bottom, in pixels of the upright photo.")
    score: float


class PlanRequest(Strict):
    prompt: str
    strength: float = 1
    like: DataUri | None = None
    instant: bool = False


class Data[T](BaseModel):
    data: list[T]


@router.post("/classify")
async def classify(request: ClassifyRequest, service: TheService, call: TheCall) -> Data[Classification]:
    """The likeliest of the labels, for each picture."""
    model, pictures = filter_named(request.model, service), read_pictures(dict(enumerate(request.images)), "images")
    with blaming("images", list(range(len(pictures)))):
        results = await service.classify(call, pictures, request.labels, request.template or TEMPLATE, model)
    return Data(data=[Classification(label=one.label, probabilities=one.top(request.top)) for one in results])


@router.post("/find-writing")
async def find_writing(request: PicturesRequest, service: TheService, call: TheCall) -> Data[Writing]:
    """How much writing each picture holds, and where."""
    model, pictures = filter_named(request.model, service), read_pictures(dict(enumerate(request.images)), "images")
    with blaming("images", list(range(len(pictures)))):
        results = await service.find_writing(call, pictures, model)
    return Data(data=[Writing(score=one.score, amount=one.amount, boxes=one.boxes) for one in results])


@router.post("/faces")
async def find_faces(request: FacesRequest, service: TheService, call: TheCall) -> Data[Face]:
    """From left to right, as an edit's `face` numbers them."""
    with blaming("image"):
        faces = await service.faces(call, read_data_uri(request.image, "image"))
    return Data(data=[Face(box=face.box, score=face.score) for face in faces])


@router.post("/plan")
async def plan(request: PlanRequest, service: TheService, call: TheCall) -> Data[Step]:
    """The steps that an edit of a photo would make."""
    like = None if request.like is None else read_data_uri(request.like, "like")
    steps = await service.plan(call, {request.prompt: request.strength}, EditOptions(request.instant, like=like))
    return Data(data=[Step(**vars(step)) for step in steps])
