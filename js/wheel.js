// The emotion wheel: a radial selector for the `emotion` and `blend` widgets. Lengths are in SVG user units.
import { createElement } from "./dom.js";
import { EMOTION_COLOURS, EMOTIONS } from "./emotions.js";
import { chainCallback, findWidget, isLinked, setNamedWidgetValue } from "./widgets.js";

const [INNER_RADIUS, OUTER_RADIUS, LABEL_RADIUS] = [30, 110, 74];
const VIEW_RADIUS = OUTER_RADIUS + 2; // includes the focus outline
const SECTOR_GAP = 0.02; // on each side, as a fraction of a sector's angle
const LINE_HEIGHT = 11;
const HINT_Y = -4; // centres the two hint lines in the inner circle
const FOCUS_OFFSETS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

const isEmotionLinked = (node) => isLinked(node, "emotion") || isLinked(node, "blend");

// Returns the weights by emotion. The result is empty for a linked input or a free-text mood, which only the server can evaluate.
function readWeights(node) {
  if (isEmotionLinked(node)) return {};
  const text = findWidget(node, "blend").value.trim() || findWidget(node, "emotion").value;
  const matches = [...text.toLowerCase().matchAll(/([a-z]+)(?:\s*[:=]\s*([\d.]+))?/g)];
  if (matches.some(([, word]) => !EMOTIONS.includes(word))) return {};
  return Object.fromEntries(matches.map(([, emotion, weight]) => [emotion, Number(weight ?? 1)]));
}

function writeWeights(node, weights) {
  const selectedEmotions = EMOTIONS.filter((emotion) => weights[emotion] > 0).sort((a, b) => weights[b] - weights[a]);
  if (!selectedEmotions.length) return;
  const terms = selectedEmotions.map((emotion) => (weights[emotion] === 1 ? emotion : `${emotion}:${weights[emotion]}`));
  setNamedWidgetValue(node, "emotion", selectedEmotions[0]);
  setNamedWidgetValue(node, "blend", terms.length > 1 ? terms.join(", ") : "");
}

// Selects only `emotion`, or with `isBlending` cycles its weight through 1, 0.5 and 0.
function selectEmotion(node, emotion, isBlending) {
  if (isEmotionLinked(node)) return;
  const weights = isBlending ? readWeights(node) : {};
  weights[emotion] = !weights[emotion] ? 1 : weights[emotion] > 0.5 ? 0.5 : 0;
  writeWeights(node, weights);
}

// Converts polar coordinates to [x, y]. `sectorOffset` is the clockwise angle from the top, in sectors.
function computePoint(sectorOffset, radius) {
  const angle = (sectorOffset / EMOTIONS.length) * 2 * Math.PI;
  return [radius * Math.sin(angle), -radius * Math.cos(angle)];
}

function createSector(node, emotion, index) {
  const [start, end] = [index + SECTOR_GAP, index + 1 - SECTOR_GAP];
  const pathData = `M${computePoint(start, INNER_RADIUS)} L${computePoint(start, OUTER_RADIUS)}
    A${OUTER_RADIUS},${OUTER_RADIUS} 0 0 1 ${computePoint(end, OUTER_RADIUS)} L${computePoint(end, INNER_RADIUS)}
    A${INNER_RADIUS},${INNER_RADIUS} 0 0 0 ${computePoint(start, INNER_RADIUS)}Z`;
  const [x, y] = computePoint(index + 0.5, LABEL_RADIUS);
  return createElement(
    "g",
    { role: "checkbox", tabindex: 0, "aria-label": emotion, onclick: (event) => selectEmotion(node, emotion, event.shiftKey) },
    createElement("path", { d: pathData, fill: EMOTION_COLOURS[emotion] }),
    createElement("text", { x, y }, emotion),
    createElement("text", { x, y: y + LINE_HEIGHT, class: "weight" }),
  );
}

/** Creates the `{ element, refresh }` component that displays and edits the emotion weights of `node`. */
export function createWheelPanel(node) {
  const sectors = EMOTIONS.map((emotion, index) => createSector(node, emotion, index));

  function handleKeyDown(event) {
    const index = sectors.indexOf(event.target);
    if (event.key in FOCUS_OFFSETS) sectors.at((index + FOCUS_OFFSETS[event.key]) % sectors.length).focus();
    else if ([" ", "Enter"].includes(event.key) && !event.ctrlKey) selectEmotion(node, EMOTIONS[index], event.shiftKey);
    else return;
    event.preventDefault();
  }

  function refreshWheel() {
    wheel.setAttribute("aria-disabled", isEmotionLinked(node));
    const weights = readWeights(node);
    const hintLines = Object.keys(weights).length ? ["shift-click", "to blend"] : ["set by", isEmotionLinked(node) ? "its wire" : "your words"];
    hintLines.forEach((text, index) => (hintElements[index].textContent = text));
    const totalWeight = EMOTIONS.reduce((sum, emotion) => sum + (weights[emotion] ?? 0), 0);
    EMOTIONS.forEach((emotion, index) => {
      const fraction = (weights[emotion] ?? 0) / totalWeight;
      sectors[index].setAttribute("aria-checked", fraction > 0);
      sectors[index].lastChild.textContent = fraction > 0 && fraction < 1 ? `${Math.round(100 * fraction)}%` : "";
    });
  }

  const hintElements = [HINT_Y, HINT_Y + LINE_HEIGHT].map((y) => createElement("text", { y, class: "hint" }));
  const viewBox = `${-VIEW_RADIUS} ${-VIEW_RADIUS} ${2 * VIEW_RADIUS} ${2 * VIEW_RADIUS}`;
  const wheel = createElement("svg", { viewBox, role: "group", "aria-label": "Emotion", onkeydown: handleKeyDown }, ...sectors, ...hintElements);
  // `blend` overrides `emotion` on the server, so a change of `emotion` must clear it.
  chainCallback(findWidget(node, "emotion"), "callback", () => setNamedWidgetValue(node, "blend", ""));
  chainCallback(findWidget(node, "blend"), "callback", refreshWheel);
  return { element: createElement("div", { class: "wheel" }, wheel), refresh: refreshWheel };
}
