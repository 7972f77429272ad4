// Registers the extension, attaches a panel to each node type, and refreshes the panels when the graph changes.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { getPhotoInputWidgets, hasPhotoInputs, updateBindings } from "./bindings.js";
import { renderCues } from "./cues.js";
import { createElement } from "./dom.js";
import { renderEdit, renderFinish, renderPick, renderPlan } from "./edit.js";
import { addUploadButton, disableImagePreview, enablePrefixTokens, renderSavedLook, renderSavedPhoto } from "./files.js";
import { flattenGraph, getInstances, selectOpenInstance, trackOpenSubgraphs } from "./graph.js";
import { checkInputsBeforeQueue, createNoticePanel } from "./notices.js";
import { renderPaths } from "./paths.js";
import { renderRegion } from "./region.js";
import { createResultPanel, enableResultCaching, ensureCacheTag } from "./results.js";
import { renderMetrics, renderScores } from "./scores.js";
import { isPackNode } from "./sources.js";
import { createWheelPanel } from "./wheel.js";
import { addPanelWidget, chainCallback, findWidget, remountPanel } from "./widgets.js";

// By node type. `render(entry, node)` returns the elements for one photo's UI payload; falsy items are skipped.
const PANEL_CONFIGS = {
  EmotionEdit: { render: renderEdit, minHeight: 280, width: 920, hasWheel: true, isWide: true },
  EmotionPlan: { render: renderPlan, minHeight: 280, width: 880, hasWheel: true, isWide: true },
  EmotionFinish: { render: renderFinish, minHeight: 440, width: 320 },
  EmotionRegion: { render: renderRegion, minHeight: 300, width: 320 },
  KGRetrieve: { render: renderPaths, minHeight: 420, width: 380, hasWheel: true },
  CueTransfer: { render: renderCues, minHeight: 260, width: 380 },
  EmotionScore: { render: renderScores, minHeight: 560, width: 380 },
  EmotionPick: { render: renderPick, minHeight: 200, width: 460 },
  EmotionMetrics: { render: renderMetrics, minHeight: 160, width: 460 },
  EmotionSavePhoto: { render: renderSavedPhoto, minHeight: 320, width: 360 },
  EmotionSaveLook: { render: renderSavedLook, minHeight: 56, width: 380 },
};

const panelRefreshers = new WeakMap(); // by node
const observedWidgets = new WeakSet();
let isRefreshScheduled = false;

function refreshNodes() {
  isRefreshScheduled = false;
  for (const [node, instances] of Map.groupBy(flattenGraph(), ({ node }) => node)) {
    if (hasPhotoInputs(node)) {
      updateBindings(instances);
      instances.flatMap(getPhotoInputWidgets).forEach(observeWidget);
    }
    panelRefreshers.get(node)?.(selectOpenInstance(instances), instances);
  }
}

function scheduleRefresh() {
  if (!isRefreshScheduled) queueMicrotask(refreshNodes);
  isRefreshScheduled = true;
}

// Typing and dropping a file change a widget without a graphChanged event.
function observeWidget(widget) {
  if (!observedWidgets.has(widget)) chainCallback(widget, "callback", scheduleRefresh);
  observedWidgets.add(widget);
}

function attachPanel(node, { render, minHeight, width, hasWheel, isWide }) {
  ensureCacheTag(node); // a tag assigned after ComfyUI's snapshot of the new node would add an undo step
  const notices = createNoticePanel(scheduleRefresh);
  const components = [...(hasWheel ? [createWheelPanel(node)] : []), createResultPanel(node, render, notices.element)];
  const panel = createElement("div", { class: `emokgedit ${node.comfyClass}${isWide ? " wide" : ""}` }, ...components.map(({ element }) => element));
  addPanelWidget(node, panel, minHeight);
  node.setSize([width, node.computeSize()[1]]);
  panelRefreshers.set(node, (instance, instances) => {
    remountPanel(node, panel);
    for (const component of [...components, notices]) component.refresh(instance, instances);
  });
}

// A binding written after ComfyUI's snapshot of a change would add an undo step.
function updateBindingsOnSerialize(node) {
  chainCallback(node, "onSerialize", (serialized) => {
    updateBindings(getInstances(node));
    serialized.properties = JSON.parse(JSON.stringify(node.properties));
  });
}

function handleResult([{ saved: savedLookName }]) {
  scheduleRefresh();
  if (savedLookName) app.refreshComboInNodes(); // adds the file to Load Look's options
}

// Stops `event` over a scrollable panel, where the Vue renderer would otherwise zoom the canvas.
function preventZoomOnScroll(event) {
  if (!event.ctrlKey && !event.metaKey && event.target.closest?.(".emokgedit .content")) event.stopPropagation();
}

app.registerExtension({
  name: "EmoKGEdit",
  init() {
    document.head.append(createElement("link", { rel: "stylesheet", href: new URL("panels.css", import.meta.url) }));
    api.addEventListener("graphChanged", scheduleRefresh);
    checkInputsBeforeQueue();
    enableResultCaching((node) => panelRefreshers.has(node), handleResult);
    window.addEventListener("wheel", preventZoomOnScroll, true);
  },
  setup() {
    trackOpenSubgraphs(() => setTimeout(scheduleRefresh));
  },
  nodeCreated(node) {
    if (!isPackNode(node)) return;
    // The timeout defers the refresh until the node's saved values and links are restored.
    for (const methodName of ["onAdded", "onConnectionsChange"]) chainCallback(node, methodName, () => setTimeout(scheduleRefresh));
    if (hasPhotoInputs(node)) updateBindingsOnSerialize(node);
    if (findWidget(node, "filename_prefix")) enablePrefixTokens(node);
    if (node.comfyClass === "EmotionSavePhoto") disableImagePreview(node);
    if (node.comfyClass === "EmotionLoadPhoto") addUploadButton(node);
    if (node.comfyClass in PANEL_CONFIGS) attachPanel(node, PANEL_CONFIGS[node.comfyClass]);
  },
});
