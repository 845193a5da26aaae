// The tab that classifies a picture with and without the filter. `draw` shows `state`, as in edit.js.

import { $, Question, boxAt, element, onFile, showPicture, showStatus } from "./common.js";

const TITLES = { robust: "With the robust filter, which ignores writing", none: "Plain CLIP" };

const listed = () => $("labels").value.split(",").map((label) => label.trim()).filter(Boolean);
const state = { picture: null, labels: listed() };
const classifying = new Question("classify", draw);

function update(changes) {
  Object.assign(state, changes);
  draw();
}

function hint({ square, writing }) {
  return [
    state.labels.length ? "" : "Give some labels.",
    square[0] || square[1] ? "Only the bright middle square is classified." : "",
    writing ? (writing.length ? "Writing is marked in pink." : "No writing was found.") : "",
  ].join(" ").trim();
}

function draw() {
  const { picture } = state;
  const found = classifying.answer(picture && { ...state });
  const seen = found?.image ? found : classifying.lastWith({ picture });
  showPicture($("marked"), seen?.image);
  showStatus($("classify-status"), {
    error: found?.error,
    busy: picture && !found ? "Classifying…" : null,
    hint: found?.image && hint(found),
  });
  $("classify-empty").hidden = Boolean(seen?.image);
  $("forget").disabled = !picture;
  $("boxes").replaceChildren(
    ...(seen?.image ? [boxAt(seen.square, "div", { className: "square" })] : []),
    ...(seen?.writing ?? []).map((box) => boxAt(box, "div", { className: "writing" })),
  );
  const line = ([label, value]) =>
    element("div", { className: "answer" }, element("span", {}, label), element("meter", { value }), `${Math.round(100 * value)}%`);
  const section = ([id, top]) => element("div", { id }, element("h2", {}, TITLES[id]), ...top.map(line));
  $("answers").replaceChildren(...Object.entries(found?.answers ?? {}).map(section));
}

onFile($("classified"), $("classify-tab"), (picture) => update({ picture }));
$("labels").onchange = () => update({ labels: listed() });
$("forget").onclick = () => update({ picture: null });
draw();
