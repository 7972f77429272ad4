// Caches node results by their inputs, so a result received in another workflow tab is still shown.
import { api } from "../../scripts/api.js";
import { createElement, createMutedText, createPageButtons } from "./dom.js";
import { collectUpstream, flattenGraph, formatPath } from "./graph.js";
import { getPhotoNames } from "./sources.js";
import { readRecord, writeRecords } from "./storage.js";

/** Returns the random tag that identifies `node` and its copies in cache keys, and assigns one if it is missing. */
export const ensureCacheTag = (node) => (node.properties.emokgedit_tag ??= Math.random().toString(36).slice(2));

// Serializes everything that the result of `instance` depends on, without node ids.
function serializeInputs(instance) {
  const upstream = collectUpstream(instance);
  const serializeInput = ([name, { widget, origin, slot }]) => [name, origin ? [upstream.indexOf(origin), slot] : { value: widget.value }];
  return JSON.stringify(upstream.map(({ node, inputs }) => [node.type, [...inputs].map(serializeInput)]));
}

// Returns three cache keys for `instance`: by input values, by instance and photo, and by node tag.
function getCacheKeys(instance) {
  const tag = ensureCacheTag(instance.node);
  return [serializeInputs(instance), `${tag} ${instance.id} ${getPhotoNames(instance)}`, `copy of ${tag}`];
}

/** Creates the `{ element, refresh }` component that shows the cached result of `node`. `renderEntry` renders one photo's payload. */
export function createResultPanel(node, renderEntry, noticesElement) {
  const content = createElement("div", { class: "content" });
  const staleWarning = createElement("p", { class: "stale" }, "Changed since this was made. Run again.");
  const instanceLabel = createElement("p", { class: "muted instance" });
  let renderedVersion = null;

  function renderEntries(entries) {
    const isBatch = entries.length > 1;
    const page = createElement("div", { class: "page" });
    const showPage = (index) => page.replaceChildren(...renderEntry({ ...entries[index], isBatch }, node).filter(Boolean));
    const pager = isBatch ? [createElement("div", { class: "row" }, ...createPageButtons(entries.length, showPage))] : [];
    const hadCaptionFocus = content.querySelector(".caption:focus") !== null;
    content.replaceChildren(instanceLabel, noticesElement, ...pager, page, staleWarning);
    showPage(0);
    if (hadCaptionFocus) page.querySelector(".caption").focus();
  }

  async function refreshResult(instance, instances) {
    const [exactRecord, samePhotoRecord, copiedRecord] = await Promise.all(getCacheKeys(instance).map(readRecord));
    // A pasted node has no links yet, so it shows the result of the node that it was copied from.
    const record = node.isInputConnected(0) ? (exactRecord ?? samePhotoRecord) : copiedRecord;
    staleWarning.hidden = record === exactRecord;
    instanceLabel.textContent = instances.length > 1 ? `In ${formatPath(instance.host)}` : "";
    const version = `${instance.id} ${record?.timestamp}`;
    if (version === renderedVersion) return;
    renderedVersion = version;
    if (record) renderEntries(record.value);
    else content.replaceChildren(instanceLabel, noticesElement, createMutedText("Run to see the result."));
  }

  return { element: createElement("div", { class: "result" }, content), refresh: refreshResult };
}

/** Caches each executed node's UI payload under the keys that the node had when queued, then calls `onCached` with the payload. */
export function enableResultCaching(hasPanel, onCached) {
  // Tasks run sequentially, because a cached node's "executed" event can precede the response with its prompt id.
  let lastTask = Promise.resolve();
  const enqueueTask = (task) => (lastTask = lastTask.then(task).catch(console.error));

  const queuePrompt = api.queuePrompt;
  api.queuePrompt = function (...args) {
    const keysById = Object.fromEntries(flattenGraph().filter(({ node }) => hasPanel(node)).map((instance) => [instance.id, getCacheKeys(instance)]));
    const response = queuePrompt.apply(this, args);
    enqueueTask(() => response.then((job) => writeRecords([job.prompt_id], keysById), () => {})); // the caller handles a rejection
    return response;
  };

  api.addEventListener("executed", ({ detail: { output, node: executionId, prompt_id: promptId } }) => {
    if (!output?.emokgedit) return;
    enqueueTask(async () => {
      const keys = (await readRecord(promptId))?.value[executionId];
      if (keys) await writeRecords(keys, output.emokgedit);
      onCached(output.emokgedit);
    });
  });
}
