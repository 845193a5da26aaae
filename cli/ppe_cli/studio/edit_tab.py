"""The tab that edits a face."""

import secrets
import tempfile
from pathlib import Path
from typing import Any

import gradio as gr

from ppe_cli.studio.messages import shown_errors
from ppe_sdk import EditorLike, Face
from ppe_sdk.editing.arguments import stack_edits

ROWS = 3
FIRST_TEXT = "grey hair"


def editing_tab(editor: EditorLike, folder: str) -> None:
    named = sorted(editor.trained)
    # The inverted face or the latent, and its unedited picture.
    subject = gr.State(None, time_to_live=3600)
    with gr.Row():
        with gr.Column(scale=2):
            photo = gr.File(label="Drop a photo", height=130, elem_id="photo")
            roll = gr.Button("Or roll a face", elem_id="roll")
            controls = []
            for row in range(ROWS):
                with gr.Group():
                    label, hint = ("And", "another change") if row else ("Change", "any words, then Enter")
                    controls.append(
                        gr.Textbox(
                            "" if row else FIRST_TEXT, label=label, placeholder=hint, max_lines=1, elem_id=f"text-{row}"
                        )
                    )
                    controls.append(gr.Slider(-2, 2, 1, step=0.05, label="Strength", elem_id=f"strength-{row}"))
            with gr.Accordion("Trained edits", open=False):
                gr.Textbox(", ".join(named), show_label=False, container=False, interactive=False)
        with gr.Column(scale=3):
            comparison = gr.ImageSlider(
                label="Before and after",
                interactive=False,
                format="jpeg",
                max_height=600,
                buttons=["fullscreen"],
                elem_id="comparison",
            )
            steps = gr.Textbox(label="What was done", interactive=False, elem_id="steps")
            protected = gr.Textbox(label="Held still", interactive=False, elem_id="protected")
            download = gr.DownloadButton("Download", interactive=False, elem_id="download")

    def take_photo(path: str) -> tuple:
        with shown_errors():
            face = editor.invert(Path(path).read_bytes())
        return face, face.photo.pixels

    def roll_face() -> tuple:
        with shown_errors():
            latents = editor.sample(1, secrets.randbelow(2**31))
            return latents[0], editor.render(latents)[0]

    def apply(current: tuple | None, *values: Any) -> tuple:
        if current is None:
            return gr.skip()
        source, before = current
        rows = zip(values[::2], values[1::2], strict=True)
        edits = stack_edits((text, strength) for text, strength in rows if text.strip())
        if not edits:
            return (before, before), "", "", gr.DownloadButton(interactive=False)
        with shown_errors():
            edit = editor.edit(source, edits)
            name = "edited.jpg" if isinstance(source, Face) and edit.photo.alpha is None else "edited.png"
            edit.save(saved := Path(tempfile.mkdtemp(dir=folder), name))
        done = "; ".join(f"{step.text} ({step.kind}) at {step.strength:g}" for step in edit.steps)
        return (
            (before, edit.image),
            done,
            ", ".join(edit.protected),
            gr.DownloadButton(value=str(saved), interactive=True),
        )

    refresh = {"fn": apply, "inputs": [subject, *controls], "outputs": [comparison, steps, protected, download]}
    photo.upload(take_photo, photo, subject).success(**refresh)
    roll.click(roll_face, None, subject).success(**refresh)
    changes = [event for box in controls[::2] for event in (box.submit, box.blur)] + [
        slider.change for slider in controls[1::2]
    ]
    gr.on(changes, **refresh, trigger_mode="always_last", show_progress="minimal")
