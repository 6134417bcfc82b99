// COCO RLE, drawn on a canvas.

/** The hues of the overlay and the mask images, a little softer. */
const COLOURS = ["#ff4d6d", "#2bdc85", "#4d94ff", "#ffd43b", "#f463e3", "#22d3ee", "#ff922b", "#a374ff", "#b2f25c", "#ffa3c0"];
const colourOf = (id) => COLOURS[id - 1] ?? `hsl(${((id - 1) * 222.5) % 360} 90% 65%)`;
const TRUTH_COLOUR = "#22d3ee";

/** The set stretches of an RLE, as [x, top, bottom]. */
function columnsOf({ size: [height, width], counts: text }) {
  const [counts, columns] = [[], []];
  for (let at = 0, start = 0; at < text.length && start < width * height; ) {
    let [count, weight, group] = [0, 1, 32];
    for (; group & 32; weight *= 32) count += ((group = text.charCodeAt(at++) - 48) & 31) * weight;
    count += (group & 16 ? -weight : 0) + (counts.length > 2 ? counts.at(-2) : 0);
    if (!(count >= 0)) break;
    const end = Math.min(start + count, width * height);
    for (let from = start; counts.length % 2 && from < end; from += height - (from % height)) {
      columns.push([Math.floor(from / height), from % height, Math.min(height, (from % height) + end - from)]);
    }
    counts.push(count);
    start = end;
  }
  return columns;
}

function boxOf(columns) {
  const grown = ([x1, y1, x2, y2], [x, top, bottom]) => [Math.min(x1, x), Math.min(y1, top), Math.max(x2, x + 1), Math.max(y2, bottom)];
  return columns.length ? columns.reduce(grown, [Infinity, Infinity, 0, 0]) : null;
}

const areaOf = (rle) => sum(columnsOf(rle).map(([, top, bottom]) => bottom - top));

/** Marching squares, on cells of `step` pixels. */
function outlineOf(columns, [x1, y1, x2, y2], step) {
  const [across, down] = [x2 - x1, y2 - y1].map((length) => Math.ceil(length / step) + 2);
  const [cells, path] = [new Uint8Array(across * down), new Path2D()];
  for (const [x, top, bottom] of columns.filter(([x]) => (x - x1) % step === 0)) {
    const first = ((x - x1) / step + 1) * down + 1;
    cells.fill(1, first + Math.ceil((top - y1) / step), first + Math.ceil((bottom - y1) / step));
  }
  for (let at = 0; at < cells.length - down - 1; at++) {
    const a = cells[at], b = cells[at + down], c = cells[at + down + 1], d = cells[at + 1];
    if (a === b && b === c && c === d) continue;
    const [x, y] = [x1 + Math.floor(at / down) * step, y1 + (at % down) * step];
    const crossings = [a !== b && [0, -0.5], b !== c && [0.5, 0], c !== d && [0, 0.5], d !== a && [-0.5, 0]].filter(Boolean);
    crossings.forEach(([dx, dy], turn) => path[turn % 2 ? "lineTo" : "moveTo"](x + dx * step, y + dy * step));
  }
  return path;
}

/**
 * Tints and outlines a mask. `view` is the part of the picture that the canvas shows, in shares: [x, y, width, height].
 * Gives the mask's box in canvas pixels, or null if it is empty.
 */
function paintMask(context, rle, { colour, tint = 0.36, line = 2, view = [0, 0, 1, 1] }) {
  const [columns, [height, width]] = [columnsOf(rle), rle.size];
  const [box, inside] = [boxOf(columns), new Path2D()];
  if (!box) return null;
  const [sx, sy] = [context.canvas.width / (width * view[2]), context.canvas.height / (height * view[3])];
  const [dx, dy] = [-view[0] * width * sx, -view[1] * height * sy];
  columns.forEach(([x, top, bottom]) => inside.rect(x, top, 1, bottom - top));
  context.save();
  context.setTransform(sx, 0, 0, sy, dx, dy);
  Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineCap: "round", lineWidth: line / sx, globalAlpha: tint });
  context.fill(inside);
  context.globalAlpha = 1;
  context.stroke(outlineOf(columns, box, Math.ceil(Math.max(width, height) / 1000)));
  context.restore();
  return box.map((corner, at) => (at % 2 ? corner * sy + dy : corner * sx + dx));
}
