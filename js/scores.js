// The before/after image comparison, the table of emotion scores, and the metrics report.
import { createElement, createImage, formatCssPercent } from "./dom.js";
import { EMOTION_COLOURS, EMOTIONS } from "./emotions.js";

/** Creates a slider that reveals `beforeUrl` over `afterUrl`, or a single image if `beforeUrl` is missing. */
export function createComparisonSlider(beforeUrl, afterUrl) {
  if (!beforeUrl) return createElement("div", { class: "frame" }, createImage(afterUrl, "The photo"));
  const overlay = createImage(beforeUrl, "Before");
  overlay.className = "before";
  const handleInput = (event) => overlay.style.setProperty("--split", `${event.target.value}%`);
  const slider = createElement("input", { type: "range", value: 50, "aria-label": "Before and after", oninput: handleInput });
  return createElement("div", { class: "frame" }, createImage(afterUrl, "After"), overlay, slider);
}

function createScoreCell(emotion, probability) {
  const gradient = `linear-gradient(90deg, ${EMOTION_COLOURS[emotion]}aa ${formatCssPercent(probability)}, transparent 0)`;
  return createElement("td", { style: `background:${gradient}` }, `${Math.round(100 * probability)}%`);
}

function createScoreTable(columnsByTitle) {
  const createRow = (emotion) =>
    createElement("tr", {}, createElement("th", {}, emotion), ...Object.values(columnsByTitle).map(({ scores }) => createScoreCell(emotion, scores[emotion])));
  const headerRow = createElement("tr", {}, createElement("th"), ...Object.keys(columnsByTitle).map((title) => createElement("th", {}, title)));
  return createElement("table", {}, headerRow, ...EMOTIONS.map(createRow));
}

function createAttributionItem({ name, adds: contribution }) {
  const points = Math.round(100 * contribution);
  return createElement("li", {}, `${name}: ${points < 0 ? "" : "+"}${points} points`);
}

/** Renders an Emotion Score result: the images, score table, summary and per-object attributions. */
export const renderScores = ({ before, after, shift, emotion, causes = [] }) => [
  createComparisonSlider(before?.picture, after.picture),
  shift && createElement("b", { class: "shift" }, shift),
  createScoreTable(before ? { before, after } : { score: after }),
  createElement("div", { class: "muted" }, after.summary),
  causes.length > 0 && createElement("div", { class: "causes" }, `What each thing adds to ${emotion}`, createElement("ol", {}, ...causes.map(createAttributionItem))),
];

/** Renders an Emotion Metrics result as preformatted text. */
export const renderMetrics = ({ text }) => [createElement("pre", {}, text)];
