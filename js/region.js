// The region mask and heat map, overlaid with the bounding boxes of detected objects.
import { createCaptionField } from "./caption.js";
import { createElement, createImage, createMutedText, createTabButtons, formatCssPercent } from "./dom.js";

// The approximate size of a box label, as fractions of the image size. Closer labels would overlap.
const [LABEL_WIDTH, LABEL_HEIGHT] = [0.3, 0.1];
const LABEL_OFFSET_EM = 1.5; // slightly more than one line

const hasLabelOverlap = ([x1, y1], [x2, y2]) => Math.abs(x1 - x2) < LABEL_WIDTH && Math.abs(y1 - y2) < LABEL_HEIGHT;

function createBoundingBox({ name, box, in_region: isInRegion }, index, objects) {
  const [left, top, right, bottom] = box;
  const geometry = { left, top, width: right - left, height: bottom - top };
  const style = Object.entries(geometry).map(([property, fraction]) => `${property}:${formatCssPercent(fraction)}`).join(";");
  // The label moves down one line for each earlier label that it would overlap.
  const overlapCount = objects.slice(0, index).filter((other) => hasLabelOverlap(other.box, box)).length;
  const label = createElement("span", { style: `position:relative;top:${LABEL_OFFSET_EM * overlapCount}em` }, name);
  return createElement("div", { class: isInRegion ? "box inside" : "box", style }, label);
}

/** Creates a tabbed viewer of the region's layers. `leadingViews` maps tab labels to elements that precede the layers. */
export function createRegionViewer({ layers, objects }, leadingViews = {}) {
  const createLayerView = ([name, imageUrl]) => [name, createElement("div", { class: "frame" }, createImage(imageUrl, `The photo's ${name}`), ...objects.map(createBoundingBox))];
  const viewsByLabel = new Map([...Object.entries(leadingViews), ...Object.entries(layers).map(createLayerView)]);
  const views = [...viewsByLabel.values()];
  const showView = (selectedIndex) => views.forEach((view, index) => (view.hidden = index !== selectedIndex));
  showView(0);
  return createElement("div", { class: "views" }, ...views, createElement("div", { class: "row" }, ...createTabButtons([...viewsByLabel.keys()], showView)));
}

/** Renders an Emotion Region result: the layer viewer, caption and note. */
export const renderRegion = (entry, node) => [createRegionViewer(entry), createCaptionField(node, entry), createMutedText(entry.note)];
