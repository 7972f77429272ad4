// Reports stale inputs, which are inputs that were set for another photo: in the panel, and in a toast on queueing.
import { app } from "../../scripts/app.js";
import { bindToCurrentPhoto, checkInputs, hasPhotoInputs, recordQueuedInputs, updateBindings } from "./bindings.js";
import { createElement } from "./dom.js";
import { flattenGraph, formatPath, isActive } from "./graph.js";
import { setNamedWidgetValue, setWidgetValue } from "./widgets.js";

const LABELS = { caption: "caption", prompt: "prompt", mask: "region mask", protect: "protect mask", sky: "sky mask", depth: "depth map" };
const TOAST_DURATION_MS = 10000; // long enough to read a cleared caption
const reportedKeys = new WeakMap(); // by node: the stale inputs at the last queueing

const formatNotice = ({ input }) => `The ${LABELS[input]} was set for another photo`;
const getNoticeKey = ({ instance, input, value, photoNames }) => JSON.stringify([instance.id, input, value, photoNames]);
const showToast = (severity, summary, detail) => app.extensionManager.toast.add({ severity, summary, detail, life: TOAST_DURATION_MS });

// A caption is not cleared while another instance of its subgraph may still need the same widget value.
const isClearable = (inputState, inputs) =>
  inputState.input === "caption" && inputState.widget && inputs.every((other) => other.widget !== inputState.widget || (other.isStale && !other.isUncertain));

/** Creates the `{ element, refresh }` component that lists stale inputs. `onKeep` runs after the user rebinds an input to the current photo. */
export function createNoticePanel(onKeep) {
  const content = createElement("div", { class: "notices", role: "status" });
  let [requestCount, renderedKey] = [0, ""];

  function createNotice(inputState, inputs) {
    function handleClick() {
      bindToCurrentPhoto(inputState);
      onKeep();
    }
    const text = `${formatNotice(inputState)}${isClearable(inputState, inputs) ? ", and the next run clears it" : ""}.`;
    const button = createElement("button", { "aria-label": `keep the ${LABELS[inputState.input]}`, title: "Use it for this photo too", onclick: handleClick }, "keep");
    return createElement("div", { class: "row notice" }, createElement("span", { class: "grow" }, text), button);
  }

  async function refreshNotices(instance, instances) {
    const requestId = ++requestCount;
    const inputs = await checkInputs(instances);
    const staleInputs = inputs.filter((inputState) => inputState.instance === instance && inputState.isStale);
    const key = staleInputs.map((inputState) => [getNoticeKey(inputState), isClearable(inputState, inputs)]).join();
    if (requestId !== requestCount || key === renderedKey) return;
    renderedKey = key;
    content.replaceChildren(...staleInputs.map((inputState) => createNotice(inputState, inputs)));
  }

  return { element: content, refresh: refreshNotices };
}

function clearCaption({ instance, widget }) {
  if (widget.value) showToast("info", "The caption was for another photo, and was cleared", widget.value);
  setWidgetValue(widget, "");
  setNamedWidgetValue(instance.node, "caption", ""); // a promoted widget leaves a copy of its first value here
}

async function reportStaleInputs(node, instances) {
  updateBindings(instances);
  const inputs = await checkInputs(instances);
  const staleInputs = inputs.filter(({ instance, isStale }) => isStale && isActive(instance));
  for (const inputState of staleInputs) {
    if (isClearable(inputState, inputs)) clearCaption(inputState);
    else if (!reportedKeys.get(node)?.includes(getNoticeKey(inputState))) showToast("warn", formatNotice(inputState), `It is still set on ${formatPath(inputState.instance)}.`);
  }
  reportedKeys.set(node, staleInputs.map(getNoticeKey));
  recordQueuedInputs(instances);
}

/**
 * Wraps `app.queuePrompt` to clear stale captions and report other stale inputs first.
 * A widget's `beforeQueued` hook is synchronous, so it cannot await the photo comparison.
 */
export function checkInputsBeforeQueue() {
  const queuePrompt = app.queuePrompt;
  app.queuePrompt = async function (...args) {
    const instancesByNode = Map.groupBy(flattenGraph().filter(({ node }) => hasPhotoInputs(node)), ({ node }) => node);
    await Promise.all([...instancesByNode].map(([node, instances]) => reportStaleInputs(node, instances))).catch(console.error);
    return queuePrompt.apply(this, args);
  };
}
