// The tab that edits a face. Events only change `state`, and `draw` shows it and asks for what it lacks.

import { maskOf, onStroke, showStrokes } from "./brush.js";
import { $, Question, blobOf, boxAt, element, onFile, showPicture, showStatus } from "./common.js";

const MOST_CHANGES = 4;
const KINDS = {
  colour: "a colour, on the picture's own pixels",
  retouch: "a retouch of the photo's own pixels",
  trained: "a trained edit",
  mapper: "a trained mapper",
  instant: "worked out from the words, so it may be weak",
};
const PARTS = { hair: "hair", lip: "lipstick", eye: "eyes" };
// What belongs to one picture, and goes with it. `subject` is {photo, name} or {seed}.
const NO_PICTURE = { subject: null, faces: [], strokes: [], mask: null, isBrushing: false, showsOriginal: false };

const state = { ...NO_PICTURE, changes: [{ text: "grey hair", strength: 1 }], current: 0, like: null, isSliding: false };
const [gallery, opening, editing] = ["gallery", "open", "edit"].map((path) => new Question(path, draw));

function update(changes) {
  Object.assign(state, changes);
  draw();
}

function change(row, values, more) {
  update({ changes: state.changes.with(row, { ...state.changes[row], ...values }), current: row, ...more });
}

/** What the server has said for the present state. */
function answers() {
  const { subject, like, mask, isSliding } = state;
  const opened = opening.answer(subject);
  const asked = state.changes.filter(({ text }) => text.trim());
  const isReady = opened?.image && asked.length && asked.every(({ strength }) => Number.isFinite(strength));
  const fields = {
    ...subject,
    changes: asked.map(({ text, strength }) => [text, strength]),
    faces: opened?.faces?.length === 1 ? [0] : state.faces,
    like: asked.some(({ text }) => / colou?r\b/i.test(text)) ? like : null,
    mask,
    is_preview: isSliding,
  };
  const earlier = isReady ? editing.lastWith(subject) : null;
  const edited = editing.answer(isReady ? fields : null, isSliding);
  return { opened, edited, earlier, asked, isReady };
}

function hint({ opened, edited, asked, isReady }) {
  if (!opened) return "";
  if (!asked.length) return "Say what to change, or try one from the gallery.";
  if (!isReady) return "Give the strength as a number.";
  if (state.isBrushing) return "Paint over what must not change.";
  if (state.showsOriginal) return "This is the original.";
  if (!edited?.changed) return "Nothing changed. The face may look like that already.";
  if (opened.faces.length < 2) return "";
  return state.faces.length ? "Click a face to add it, or to leave it out." : "Click a face to choose whom to edit.";
}

function draw() {
  const found = answers();
  const { opened, edited, earlier, isReady } = found;
  const shown = state.showsOriginal ? opened : (edited ?? earlier);
  showPicture($("picture"), shown?.image ?? opened?.image);
  showStatus($("edit-status"), {
    error: opened?.error ?? edited?.error,
    busy: state.subject && !opened ? "Opening…" : isReady && !edited ? "Editing…" : null,
    hint: opened?.error || (isReady && !edited?.image) ? "" : hint(found),
  });
  $("edit-empty").hidden = Boolean(opened?.image);
  $("tools").hidden = !opened?.image;
  $("name").textContent = state.subject?.name ?? "";
  $("like-name").textContent = state.like ? `Colours are taken from ${state.like.name}.` : "";
  $("clear").disabled = !state.subject;
  $("download").disabled = !edited?.file || state.showsOriginal;
  $("compare").ariaPressed = state.showsOriginal;
  $("brush").ariaPressed = state.isBrushing;
  $("unbrush").hidden = !state.mask;
  $("strokes").hidden = !state.isBrushing;
  if (state.isBrushing && !$("strokes").onpointermove) showStrokes($("strokes"), state.strokes);
  drawFaces(opened?.faces?.length > 1 && !state.isBrushing ? opened.faces : []);
  drawChanges();
  drawReading(edited ?? (state.isSliding ? earlier : null));
  drawGallery(gallery.answer({ page: "edit" }));
}

/** Buttons are kept while their boxes stay, so that none is replaced under a finger. */
function drawFaces(boxes) {
  const toggle = (number) => [...new Set(state.faces).symmetricDifference(new Set([number]))].sort((a, b) => a - b);
  if ($("faces").drawnFor !== boxes) {
    const button = (box, number) =>
      boxAt(box, "button", { ariaLabel: `Face ${number + 1}`, onclick: () => update({ faces: toggle(number) }) });
    Object.assign($("faces"), { drawnFor: boxes }).replaceChildren(...boxes.map(button));
  }
  [...$("faces").children].forEach((button, number) => (button.ariaPressed = state.faces.includes(number)));
}

/** A box that is being typed in keeps what it holds. */
function drawChanges() {
  state.changes.forEach(({ text, strength }, row) => {
    const [words, slider, number] = ($("changes").children[row] ?? addRow(row)).querySelectorAll("input");
    if (words.drawnFor !== text) words.value = words.drawnFor = text;
    if (Number.isFinite(strength)) slider.value = strength;
    if (!Object.is(number.valueAsNumber, strength)) number.valueAsNumber = strength;
  });
  $("add").hidden = state.changes.length === MOST_CHANGES;
}

function addRow(row) {
  const made = $("changes").appendChild($("change").content.firstElementChild.cloneNode(true));
  const [words, slider, number] = made.querySelectorAll("input");
  words.onfocus = () => (state.current = row);
  words.onchange = () => change(row, { text: words.value });
  number.oninput = () => change(row, { strength: number.valueAsNumber });
  slider.oninput = () => change(row, { strength: slider.valueAsNumber }, { isSliding: true });
  slider.onchange = slider.onpointerup = slider.onblur = () => update({ isSliding: false });
  return made;
}

function drawReading(edited) {
  const item = ({ text, kind, strength }) =>
    element("li", {}, element("b", {}, text), `, at ${Number(strength.toFixed(2))}: ${KINDS[kind] ?? kind}`);
  $("reading").hidden = !edited?.steps;
  $("steps").replaceChildren(...(edited?.steps ?? []).map(item));
  $("held").textContent = edited?.held?.length
    ? `Held still: ${edited.held.join(", ")}. You asked to keep these, or they tend to change along with this edit.`
    : "";
}

function drawGallery(answer) {
  if ($("gallery").drawnFor === answer) return;
  const button = ([text, src]) =>
    element("button", { onclick: () => change(state.current, { text, strength: 1 }) }, src ? element("img", { src, alt: "" }) : "", text);
  const waiting = element("p", { className: "note" }, answer?.error ?? "Loading…");
  Object.assign($("gallery"), { drawnFor: answer }).replaceChildren(...(answer?.edits?.map(button) ?? [waiting]));
  $("names").replaceChildren(...(answer?.names ?? []).map((value) => element("option", { value })));
}

const colour = (isSliding) => () =>
  change(state.current, { text: `${$("colour").value} ${PARTS[$("part").value]}`, strength: 1 }, { isSliding });

onFile($("photo"), $("edit-tab"), (photo) => update({ ...NO_PICTURE, subject: { photo, name: photo.name } }));
onFile($("like"), null, (like) => change(state.current, { text: `${$("part").value} colour`, strength: 1 }, { like }));
onStroke($("strokes"), (stroke) => {
  const strokes = [...state.strokes, stroke];
  update({ strokes, mask: maskOf(strokes, $("strokes")) });
});
$("roll").onclick = () => update({ ...NO_PICTURE, subject: { seed: Math.floor(Math.random() * 1e6) } });
$("clear").onclick = () => update({ ...NO_PICTURE, like: null });
$("add").onclick = () => update({ changes: [...state.changes, { text: "", strength: 1 }], current: state.changes.length });
$("compare").onclick = () => update({ showsOriginal: !state.showsOriginal });
$("brush").onclick = () => update({ isBrushing: !state.isBrushing });
$("unbrush").onclick = () => update({ strokes: [], mask: null });
$("colour").oninput = colour(true);
$("colour").onchange = colour(false);
$("colour").onblur = () => update({ isSliding: false });
$("download").onclick = () => {
  const { name, content } = answers().edited.file;
  const href = URL.createObjectURL(blobOf(content));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
};
draw();
