// The diagram of knowledge-graph paths: scene -> start node -> cue -> emotion. Lengths are in SVG user units.
import { createElement } from "./dom.js";
import { EMOTION_COLOURS } from "./emotions.js";

const ROW_HEIGHT = 17;
// `maxLength` is the number of characters that fit between `left` and `right` at the 10 px font size.
const COLUMNS = {
  scene: { left: 0, right: 48, maxLength: 9 },
  start: { left: 62, right: 112, maxLength: 10 },
  cue: { left: 126, right: 268, maxLength: 28 },
  emotion: { left: 284, right: 344, maxLength: 12 },
};
const LABEL_GAP = 3; // between the end of an edge and its label
const MIN_STROKE_WIDTH = 0.4; // keeps an edge of weight 0 visible
const STROKE_WIDTH_PER_WEIGHT = 2;
const DEFAULT_EDGE_WEIGHT = 0.2; // draws unweighted edges thinner than most weighted edges

const getRowY = (index) => ROW_HEIGHT * (index + 0.5);

function createLabel(column, y, text) {
  const { left, maxLength } = COLUMNS[column];
  const truncatedText = text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text;
  return createElement("text", { x: left, y }, truncatedText, createElement("title", {}, text));
}

function createEdge(sourceColumn, y1, targetColumn, y2, stroke = "currentColor", weight = DEFAULT_EDGE_WEIGHT) {
  const [x1, x2] = [COLUMNS[sourceColumn].right, COLUMNS[targetColumn].left - LABEL_GAP];
  const controlX = (x1 + x2) / 2;
  const strokeWidth = MIN_STROKE_WIDTH + STROKE_WIDTH_PER_WEIGHT * weight;
  return createElement("path", { d: `M${x1},${y1} C${controlX},${y1} ${controlX},${y2} ${x2},${y2}`, stroke, "stroke-width": strokeWidth });
}

/** Renders a KG Retrieve result as an SVG diagram with one row per path. */
export function renderPaths({ scene, paths, total }) {
  const height = ROW_HEIGHT * Math.max(paths.length, 1);
  const getMeanY = (column, value) => {
    const rowYs = paths.flatMap((path, index) => (path[column] === value ? [getRowY(index)] : []));
    return rowYs.reduce((sum, y) => sum + y) / rowYs.length;
  };

  const elements = [createLabel("scene", height / 2, scene)];
  for (const start of new Set(paths.map((path) => path.start))) {
    const y = getMeanY("start", start);
    elements.push(createEdge("scene", height / 2, "start", y), createLabel("start", y, start));
  }
  paths.forEach(({ start, cue, emotion, weight }, index) => {
    const y = getRowY(index);
    elements.push(createEdge("start", getMeanY("start", start), "cue", y), createLabel("cue", y, cue));
    elements.push(createEdge("cue", y, "emotion", getMeanY("emotion", emotion), EMOTION_COLOURS[emotion], weight));
  });
  for (const emotion of new Set(paths.map((path) => path.emotion))) {
    elements.push(createLabel("emotion", getMeanY("emotion", emotion), emotion));
  }
  return [
    createElement("svg", { class: "paths", viewBox: `0 0 ${COLUMNS.emotion.right} ${height}`, role: "img", "aria-label": "Reasoning paths" }, ...elements),
    createElement("div", { class: "muted" }, `The strongest ${paths.length} of ${total} paths`),
  ];
}
