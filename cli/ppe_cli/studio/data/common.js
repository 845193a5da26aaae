// What both tabs need: asking the server so that the last request wins, taking files, and making elements.

export const $ = (id) => document.getElementById(id);

/** Texts among the children stay text. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Over a picture, at shares of its width and height. */
export function boxAt([left, top, right, bottom], tag, properties) {
  const made = element(tag, properties);
  const percent = (share) => `${100 * share}%`;
  made.classList.add("box");
  Object.assign(made.style, {
    left: percent(left),
    top: percent(top),
    width: percent(right - left),
    height: percent(bottom - top),
  });
  return made;
}

export function showPicture(image, source) {
  image.parentElement.hidden = !source;
  image.onload = () => image.parentElement.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  if (!source) image.removeAttribute("src");
  else if (image.getAttribute("src") !== source) image.src = source;
}

export function showStatus(status, { error, busy, hint }) {
  const text = error ?? busy ?? hint ?? "";
  status.textContent = text.charAt(0).toUpperCase() + text.slice(1);
  status.classList.toggle("error", Boolean(error));
  status.closest("main").setAttribute("aria-busy", Boolean(busy && !error));
}

export function blobOf(base64) {
  return new Blob([Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (one) => one.charCodeAt(0))]);
}

/** The server's answer, or `{error}`. A field is a file, a text, or else goes as JSON. */
export async function ask(path, fields, signal) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value != null) body.append(name, value instanceof Blob || typeof value === "string" ? value : JSON.stringify(value));
  }
  try {
    const response = await fetch(`api/${path}`, { method: "POST", body, signal });
    return await response.json();
  } catch {
    return { error: "the studio does not answer. Start it again, and this page goes on", isPassing: true };
  }
}

const RETRY_MS = 2000;
const numbers = new WeakMap();
let count = 0;

/** Equal for equal requests. A file counts by its identity. */
function keyOf(fields) {
  const numberOf = (file) => numbers.get(file) ?? numbers.set(file, ++count).get(file);
  return JSON.stringify(fields, (_, value) => (value instanceof Blob ? { file: numberOf(value) } : value));
}

/** Keeps the answer to one question that changes. An answer is only ever given out for the question that it is for. */
export class Question {
  #asking = null;
  #answered = null;

  constructor(path, onAnswer) {
    Object.assign(this, { path, onAnswer });
  }

  /** The answer, if it has come. Otherwise this asks, and drops what was asked before unless that `mayFinish`. */
  answer(fields, mayFinish = false) {
    const key = fields && keyOf(fields);
    if (this.#asking && this.#asking.key !== key && !mayFinish) {
      this.#asking.stop.abort();
      this.#asking = null;
    }
    if (!fields) return null;
    if (this.#answered?.key === key) return this.#answered.answer;
    this.#asking ??= this.#ask(key, fields);
    return null;
  }

  /** The last answer that came for a question that agrees in these fields. */
  lastWith(fields) {
    const last = this.#answered;
    return last && Object.entries(fields).every(([name, value]) => last.fields[name] === value) ? last.answer : null;
  }

  #ask(key, fields) {
    const stop = new AbortController();
    const settle = (answer) => {
      if (stop.signal.aborted) return;
      this.#answered = { key, fields, answer };
      if (answer.isPassing) setTimeout(send, RETRY_MS);
      else this.#asking = null;
      this.onAnswer();
    };
    const send = () => ask(this.path, fields, stop.signal).then(settle);
    send();
    return { key, stop };
  }
}

/** Calls `take` with each file that is chosen in `input`, or dropped while `tab` shows. It gets a copy in memory. */
export function onFile(input, tab, take) {
  let latest;
  async function offer(file) {
    if (!file) return;
    latest = file;
    const content = await file.arrayBuffer().catch(() => "");
    if (latest === file) take(new File([content], file.name));
  }
  input.onchange = () => {
    offer(input.files[0]);
    input.value = "";
  };
  if (!tab) return;
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    if (tab.checked) offer(event.dataTransfer.files[0]);
  });
}
