"""The tab that classifies a picture with and without the filter."""

from pathlib import Path

import gradio as gr
from PIL import ImageDraw

from ppe_cli.studio.messages import shown_errors
from ppe_sdk import EmbedderLike, read_picture

SHOWN_SIZE = 900


def classifying_tab(embedder: EmbedderLike) -> None:
    with gr.Row():
        with gr.Column(scale=2):
            picture = gr.File(label="Drop a picture", height=130, elem_id="picture")
            labels = gr.Textbox(
                "apple, iPod, pizza", label="Labels, with commas between", max_lines=1, elem_id="labels"
            )
            filtered = gr.Label(label="With the robust filter", num_top_classes=3, elem_id="filtered")
            plain = gr.Label(label="Plain CLIP", num_top_classes=3, elem_id="plain")
        with gr.Column(scale=3):
            marked = gr.Image(
                label="Where the writing is", interactive=False, format="jpeg", height=560, buttons=[], elem_id="marked"
            )

    def classify(path: str | None, listed: str) -> tuple:
        if path is None:
            return gr.skip()
        content, names = Path(path).read_bytes(), [name.strip() for name in listed.split(",") if name.strip()]
        with shown_errors():
            results = [embedder.classify(content, names, filter=name)[0].top(3) for name in ("robust", "none")]
            boxes, image = embedder.find_writing(content)[0].boxes, read_picture(content, SHOWN_SIZE).copy()
        image.thumbnail((SHOWN_SIZE, SHOWN_SIZE))
        for box in boxes:
            corners = [share * side for share, side in zip(box, image.size * 2, strict=True)]
            ImageDraw.Draw(image).rectangle(corners, outline="magenta", width=max(image.width // 150, 2))
        return *results, image

    gr.on([picture.upload, labels.submit], classify, [picture, labels], [filtered, plain, marked])
