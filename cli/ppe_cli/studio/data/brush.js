// The brush for what must not change. A stroke is a list of points, as shares of the picture's width and height.

import { blobOf } from "./common.js";

const SIZE = 800;
const WIDTH = 0.05 * SIZE;

function paint(canvas, strokes, colour) {
  const pen = Object.assign(canvas.getContext("2d"), {
    strokeStyle: colour,
    lineWidth: WIDTH,
    lineCap: "round",
    lineJoin: "round",
  });
  for (const stroke of strokes) {
    pen.beginPath();
    for (const [x, y] of [stroke[0], ...stroke]) pen.lineTo(x * canvas.width, y * canvas.height);
    pen.stroke();
  }
}

/** It also clears the canvas. */
function fit(canvas, aspect) {
  canvas.width = Math.max(SIZE * Math.min(aspect, 1), 1);
  canvas.height = Math.max(SIZE / Math.max(aspect, 1), 1);
}

export function showStrokes(canvas, strokes) {
  fit(canvas, canvas.clientWidth / canvas.clientHeight);
  paint(canvas, strokes, "#e11d48");
}

/** A PNG that is black under the strokes. Elsewhere it is clear, which the server reads as white. */
export function maskOf(strokes, shown) {
  const canvas = document.createElement("canvas");
  fit(canvas, shown.width / shown.height);
  paint(canvas, strokes, "black");
  return blobOf(canvas.toDataURL().split(",")[1]);
}

export function onStroke(canvas, take) {
  canvas.onpointerdown = (first) => {
    const stroke = [];
    canvas.setPointerCapture(first.pointerId);
    canvas.onpointermove = ({ offsetX, offsetY }) => {
      stroke.push([offsetX / canvas.clientWidth, offsetY / canvas.clientHeight]);
      paint(canvas, [stroke.slice(-2)], "#e11d48");
    };
    canvas.onpointermove(first);
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = null;
      take(stroke);
    };
  };
}
