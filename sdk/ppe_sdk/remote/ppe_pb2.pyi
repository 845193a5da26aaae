from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Encoding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENCODING_PNG: _ClassVar[Encoding]
    ENCODING_JPEG: _ClassVar[Encoding]
    ENCODING_RAW: _ClassVar[Encoding]
ENCODING_PNG: Encoding
ENCODING_JPEG: Encoding
ENCODING_RAW: Encoding

class Floats(_message.Message):
    __slots__ = ("shape", "values")
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    shape: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, shape: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ...) -> None: ...

class Picture(_message.Message):
    __slots__ = ("encoded", "raw", "metadata")
    ENCODED_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    encoded: bytes
    raw: Pixels
    metadata: str
    def __init__(self, encoded: _Optional[bytes] = ..., raw: _Optional[_Union[Pixels, _Mapping]] = ..., metadata: _Optional[str] = ...) -> None: ...

class Pixels(_message.Message):
    __slots__ = ("width", "height", "rgb", "alpha", "icc_profile", "tags")
    class TagsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: str
        def __init__(self, key: _Optional[int] = ..., value: _Optional[str] = ...) -> None: ...
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    RGB_FIELD_NUMBER: _ClassVar[int]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    ICC_PROFILE_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    rgb: bytes
    alpha: bytes
    icc_profile: bytes
    tags: _containers.ScalarMap[int, str]
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., rgb: _Optional[bytes] = ..., alpha: _Optional[bytes] = ..., icc_profile: _Optional[bytes] = ..., tags: _Optional[_Mapping[int, str]] = ...) -> None: ...

class InvertRequest(_message.Message):
    __slots__ = ("picture", "face", "all_faces", "aligned", "landmarks", "faces")
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    FACE_FIELD_NUMBER: _ClassVar[int]
    ALL_FACES_FIELD_NUMBER: _ClassVar[int]
    ALIGNED_FIELD_NUMBER: _ClassVar[int]
    LANDMARKS_FIELD_NUMBER: _ClassVar[int]
    FACES_FIELD_NUMBER: _ClassVar[int]
    picture: Picture
    face: int
    all_faces: bool
    aligned: bool
    landmarks: Floats
    faces: FaceNumbers
    def __init__(self, picture: _Optional[_Union[Picture, _Mapping]] = ..., face: _Optional[int] = ..., all_faces: _Optional[bool] = ..., aligned: _Optional[bool] = ..., landmarks: _Optional[_Union[Floats, _Mapping]] = ..., faces: _Optional[_Union[FaceNumbers, _Mapping]] = ...) -> None: ...

class FaceNumbers(_message.Message):
    __slots__ = ("numbers",)
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    numbers: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, numbers: _Optional[_Iterable[int]] = ...) -> None: ...

class FoundFace(_message.Message):
    __slots__ = ("left", "top", "right", "bottom", "score")
    LEFT_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    BOTTOM_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    left: int
    top: int
    right: int
    bottom: int
    score: float
    def __init__(self, left: _Optional[int] = ..., top: _Optional[int] = ..., right: _Optional[int] = ..., bottom: _Optional[int] = ..., score: _Optional[float] = ...) -> None: ...

class FacesResponse(_message.Message):
    __slots__ = ("faces",)
    FACES_FIELD_NUMBER: _ClassVar[int]
    faces: _containers.RepeatedCompositeFieldContainer[FoundFace]
    def __init__(self, faces: _Optional[_Iterable[_Union[FoundFace, _Mapping]]] = ...) -> None: ...

class ParseRequest(_message.Message):
    __slots__ = ("photo", "face")
    PHOTO_FIELD_NUMBER: _ClassVar[int]
    FACE_FIELD_NUMBER: _ClassVar[int]
    photo: InvertRequest
    face: Face
    def __init__(self, photo: _Optional[_Union[InvertRequest, _Mapping]] = ..., face: _Optional[_Union[Face, _Mapping]] = ...) -> None: ...

class ParseResponse(_message.Message):
    __slots__ = ("parts",)
    PARTS_FIELD_NUMBER: _ClassVar[int]
    parts: bytes
    def __init__(self, parts: _Optional[bytes] = ...) -> None: ...

class Face(_message.Message):
    __slots__ = ("picture", "frames", "latents", "generator_name", "generator_id", "detected")
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    LATENTS_FIELD_NUMBER: _ClassVar[int]
    GENERATOR_NAME_FIELD_NUMBER: _ClassVar[int]
    GENERATOR_ID_FIELD_NUMBER: _ClassVar[int]
    DETECTED_FIELD_NUMBER: _ClassVar[int]
    picture: Picture
    frames: _containers.RepeatedScalarFieldContainer[float]
    latents: Floats
    generator_name: str
    generator_id: str
    detected: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, picture: _Optional[_Union[Picture, _Mapping]] = ..., frames: _Optional[_Iterable[float]] = ..., latents: _Optional[_Union[Floats, _Mapping]] = ..., generator_name: _Optional[str] = ..., generator_id: _Optional[str] = ..., detected: _Optional[_Iterable[float]] = ...) -> None: ...

class Change(_message.Message):
    __slots__ = ("text", "strength")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    STRENGTH_FIELD_NUMBER: _ClassVar[int]
    text: str
    strength: float
    def __init__(self, text: _Optional[str] = ..., strength: _Optional[float] = ...) -> None: ...

class EditRequest(_message.Message):
    __slots__ = ("photo", "face", "latent", "changes", "instant", "plain", "encoding", "like", "mask", "size")
    PHOTO_FIELD_NUMBER: _ClassVar[int]
    FACE_FIELD_NUMBER: _ClassVar[int]
    LATENT_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    INSTANT_FIELD_NUMBER: _ClassVar[int]
    PLAIN_FIELD_NUMBER: _ClassVar[int]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    LIKE_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    photo: InvertRequest
    face: Face
    latent: Floats
    changes: _containers.RepeatedCompositeFieldContainer[Change]
    instant: bool
    plain: bool
    encoding: Encoding
    like: Picture
    mask: bytes
    size: int
    def __init__(self, photo: _Optional[_Union[InvertRequest, _Mapping]] = ..., face: _Optional[_Union[Face, _Mapping]] = ..., latent: _Optional[_Union[Floats, _Mapping]] = ..., changes: _Optional[_Iterable[_Union[Change, _Mapping]]] = ..., instant: _Optional[bool] = ..., plain: _Optional[bool] = ..., encoding: _Optional[_Union[Encoding, str]] = ..., like: _Optional[_Union[Picture, _Mapping]] = ..., mask: _Optional[bytes] = ..., size: _Optional[int] = ...) -> None: ...

class PlanRequest(_message.Message):
    __slots__ = ("changes", "instant", "plain", "like")
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    INSTANT_FIELD_NUMBER: _ClassVar[int]
    PLAIN_FIELD_NUMBER: _ClassVar[int]
    LIKE_FIELD_NUMBER: _ClassVar[int]
    changes: _containers.RepeatedCompositeFieldContainer[Change]
    instant: bool
    plain: bool
    like: Picture
    def __init__(self, changes: _Optional[_Iterable[_Union[Change, _Mapping]]] = ..., instant: _Optional[bool] = ..., plain: _Optional[bool] = ..., like: _Optional[_Union[Picture, _Mapping]] = ...) -> None: ...

class PlanResponse(_message.Message):
    __slots__ = ("steps",)
    STEPS_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    def __init__(self, steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("text", "kind", "strength")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STRENGTH_FIELD_NUMBER: _ClassVar[int]
    text: str
    kind: str
    strength: float
    def __init__(self, text: _Optional[str] = ..., kind: _Optional[str] = ..., strength: _Optional[float] = ...) -> None: ...

class EditResponse(_message.Message):
    __slots__ = ("picture", "protected_attributes", "steps", "generated", "mask")
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    PROTECTED_ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    GENERATED_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    picture: Picture
    protected_attributes: _containers.RepeatedScalarFieldContainer[str]
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    generated: bool
    mask: bytes
    def __init__(self, picture: _Optional[_Union[Picture, _Mapping]] = ..., protected_attributes: _Optional[_Iterable[str]] = ..., steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., generated: _Optional[bool] = ..., mask: _Optional[bytes] = ...) -> None: ...

class EditItem(_message.Message):
    __slots__ = ("id", "request")
    ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    id: str
    request: EditRequest
    def __init__(self, id: _Optional[str] = ..., request: _Optional[_Union[EditRequest, _Mapping]] = ...) -> None: ...

class EditOutcome(_message.Message):
    __slots__ = ("id", "response", "error")
    ID_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    id: str
    response: EditResponse
    error: Error
    def __init__(self, id: _Optional[str] = ..., response: _Optional[_Union[EditResponse, _Mapping]] = ..., error: _Optional[_Union[Error, _Mapping]] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "kind", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    kind: str
    message: str
    def __init__(self, code: _Optional[int] = ..., kind: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class SampleRequest(_message.Message):
    __slots__ = ("count", "seed")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    count: int
    seed: int
    def __init__(self, count: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class RenderRequest(_message.Message):
    __slots__ = ("latent", "encoding")
    LATENT_FIELD_NUMBER: _ClassVar[int]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    latent: Floats
    encoding: Encoding
    def __init__(self, latent: _Optional[_Union[Floats, _Mapping]] = ..., encoding: _Optional[_Union[Encoding, str]] = ...) -> None: ...

class ImagesRequest(_message.Message):
    __slots__ = ("pictures", "filter")
    PICTURES_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    pictures: _containers.RepeatedCompositeFieldContainer[Picture]
    filter: str
    def __init__(self, pictures: _Optional[_Iterable[_Union[Picture, _Mapping]]] = ..., filter: _Optional[str] = ...) -> None: ...

class TextsRequest(_message.Message):
    __slots__ = ("texts", "filter", "truncate")
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    TRUNCATE_FIELD_NUMBER: _ClassVar[int]
    texts: _containers.RepeatedScalarFieldContainer[str]
    filter: str
    truncate: bool
    def __init__(self, texts: _Optional[_Iterable[str]] = ..., filter: _Optional[str] = ..., truncate: _Optional[bool] = ...) -> None: ...

class PerFilterRequest(_message.Message):
    __slots__ = ("images", "more_filters")
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    MORE_FILTERS_FIELD_NUMBER: _ClassVar[int]
    images: ImagesRequest
    more_filters: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, images: _Optional[_Union[ImagesRequest, _Mapping]] = ..., more_filters: _Optional[_Iterable[str]] = ...) -> None: ...

class PerFilterResponse(_message.Message):
    __slots__ = ("embeddings",)
    EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    embeddings: _containers.RepeatedCompositeFieldContainer[Floats]
    def __init__(self, embeddings: _Optional[_Iterable[_Union[Floats, _Mapping]]] = ...) -> None: ...

class ClassifyRequest(_message.Message):
    __slots__ = ("images", "labels", "prompt_template", "more_templates")
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    PROMPT_TEMPLATE_FIELD_NUMBER: _ClassVar[int]
    MORE_TEMPLATES_FIELD_NUMBER: _ClassVar[int]
    images: ImagesRequest
    labels: _containers.RepeatedScalarFieldContainer[str]
    prompt_template: str
    more_templates: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, images: _Optional[_Union[ImagesRequest, _Mapping]] = ..., labels: _Optional[_Iterable[str]] = ..., prompt_template: _Optional[str] = ..., more_templates: _Optional[_Iterable[str]] = ...) -> None: ...

class ClassifyResponse(_message.Message):
    __slots__ = ("labels", "probabilities", "likeliest")
    LABELS_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    LIKELIEST_FIELD_NUMBER: _ClassVar[int]
    labels: _containers.RepeatedScalarFieldContainer[str]
    probabilities: Floats
    likeliest: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, labels: _Optional[_Iterable[str]] = ..., probabilities: _Optional[_Union[Floats, _Mapping]] = ..., likeliest: _Optional[_Iterable[str]] = ...) -> None: ...

class Box(_message.Message):
    __slots__ = ("left", "top", "right", "bottom")
    LEFT_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    BOTTOM_FIELD_NUMBER: _ClassVar[int]
    left: float
    top: float
    right: float
    bottom: float
    def __init__(self, left: _Optional[float] = ..., top: _Optional[float] = ..., right: _Optional[float] = ..., bottom: _Optional[float] = ...) -> None: ...

class Writing(_message.Message):
    __slots__ = ("amount", "score", "boxes", "grid")
    AMOUNT_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    BOXES_FIELD_NUMBER: _ClassVar[int]
    GRID_FIELD_NUMBER: _ClassVar[int]
    amount: float
    score: float
    boxes: _containers.RepeatedCompositeFieldContainer[Box]
    grid: Floats
    def __init__(self, amount: _Optional[float] = ..., score: _Optional[float] = ..., boxes: _Optional[_Iterable[_Union[Box, _Mapping]]] = ..., grid: _Optional[_Union[Floats, _Mapping]] = ...) -> None: ...

class WritingResponse(_message.Message):
    __slots__ = ("pictures",)
    PICTURES_FIELD_NUMBER: _ClassVar[int]
    pictures: _containers.RepeatedCompositeFieldContainer[Writing]
    def __init__(self, pictures: _Optional[_Iterable[_Union[Writing, _Mapping]]] = ...) -> None: ...

class InfoRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class InfoResponse(_message.Message):
    __slots__ = ("version", "bundle_id", "clip", "filters", "generator", "resolution", "latent_rows", "latent_width", "trained", "engines", "max_message_bytes", "components")
    class TrainedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ComponentsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    VERSION_FIELD_NUMBER: _ClassVar[int]
    BUNDLE_ID_FIELD_NUMBER: _ClassVar[int]
    CLIP_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    GENERATOR_FIELD_NUMBER: _ClassVar[int]
    RESOLUTION_FIELD_NUMBER: _ClassVar[int]
    LATENT_ROWS_FIELD_NUMBER: _ClassVar[int]
    LATENT_WIDTH_FIELD_NUMBER: _ClassVar[int]
    TRAINED_FIELD_NUMBER: _ClassVar[int]
    ENGINES_FIELD_NUMBER: _ClassVar[int]
    MAX_MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    COMPONENTS_FIELD_NUMBER: _ClassVar[int]
    version: str
    bundle_id: str
    clip: str
    filters: _containers.RepeatedScalarFieldContainer[str]
    generator: str
    resolution: int
    latent_rows: int
    latent_width: int
    trained: _containers.ScalarMap[str, str]
    engines: _containers.RepeatedScalarFieldContainer[str]
    max_message_bytes: int
    components: _containers.ScalarMap[str, str]
    def __init__(self, version: _Optional[str] = ..., bundle_id: _Optional[str] = ..., clip: _Optional[str] = ..., filters: _Optional[_Iterable[str]] = ..., generator: _Optional[str] = ..., resolution: _Optional[int] = ..., latent_rows: _Optional[int] = ..., latent_width: _Optional[int] = ..., trained: _Optional[_Mapping[str, str]] = ..., engines: _Optional[_Iterable[str]] = ..., max_message_bytes: _Optional[int] = ..., components: _Optional[_Mapping[str, str]] = ...) -> None: ...
