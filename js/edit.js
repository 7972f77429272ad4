// Result renderers for Emotion Edit, Plan, Finish and Pick.
import { createCaptionField } from "./caption.js";
import { renderCueList } from "./cues.js";
import { createElement, createImage, createLabelledText, createMutedText, createPageButtons } from "./dom.js";
import { createRegionViewer } from "./region.js";
import { createComparisonSlider } from "./scores.js";

function createCandidateFigure({ picture: imageUrl, gain, best: isBest }, index) {
  const label = `${index + 1}: ${gain < 0 ? "" : "+"}${Math.round(100 * gain)}%${isBest ? ", best" : ""}`;
  const attributes = { class: isBest ? "best" : "", title: "How much of the emotion it gained" };
  return createElement("figure", attributes, createImage(imageUrl, `Candidate ${index + 1}`), createElement("figcaption", {}, label));
}

const createCandidateGallery = (candidates) => candidates.length > 0 && createElement("div", { class: "candidates" }, ...candidates.map(createCandidateFigure));

/** Renders an Emotion Pick result: the candidates and the local prompt of the highest-ranked one. */
export const renderPick = (entry) => [createCandidateGallery(entry.candidates), createLabelledText("The winner's local_prompt", entry.local_prompt)];

/** Renders an Emotion Edit result: the image views, candidates, caption, prompt and cue list. */
export const renderEdit = (entry, node) => [
  createRegionViewer(entry, { "before and after": createComparisonSlider(entry.before, entry.after) }),
  createCandidateGallery(entry.candidates),
  createCaptionField(node, entry),
  entry.repaint_prompt ? createLabelledText("The repaint got", entry.repaint_prompt) : createLabelledText("Atmosphere only", entry.prompt),
  ...renderCueList(entry, node),
];

// The external editor applies the "repaint" cues, so they are relabelled and listed first.
function renderCandidatePlan(plan, node) {
  const editorCues = plan.chosen.filter(({ by }) => by === "repaint").map((cue) => ({ ...cue, by: "editor" }));
  const chosen = [...editorCues, ...plan.chosen.filter(({ by }) => by !== "repaint")];
  return [createLabelledText("The editor gets", plan.instruction), ...renderCueList({ ...plan, chosen }, node)].filter(Boolean);
}

/** Renders an Emotion Plan result, with one page of cues per candidate. Page numbers match Emotion Finish's candidate numbers. */
export function renderPlan(entry, node) {
  const page = createElement("div");
  const showPage = (index) => page.replaceChildren(...renderCandidatePlan(entry.plans[index], node));
  const pageCount = entry.plans.length;
  const pager = pageCount > 1 && createElement("div", { class: "row plans" }, createElement("span", { class: "muted" }, "Candidate"), ...createPageButtons(pageCount, showPage));
  showPage(0);
  return [createRegionViewer(entry), createCaptionField(node, entry), pager, page];
}

/** Renders an Emotion Finish result: the before/after comparison, candidates, note and editor prompt. */
export const renderFinish = (entry) => [
  createComparisonSlider(entry.before, entry.after),
  createCandidateGallery(entry.candidates),
  createMutedText(entry.note),
  createLabelledText("The editor got", entry.repaint_prompt),
];
