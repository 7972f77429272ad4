// Widget helpers. Every input value is stored in a standard widget, so saved workflows and API prompts run without this extension.
import { app } from "../../scripts/app.js";

const DOM_WIDGET_MARGIN_PX = 10; // ComfyUI's default margin on each side of a DOM widget

/** Returns the widget of `node` named `name`, or undefined. */
export const findWidget = (node, name) => node.widgets?.find((widget) => widget.name === name);

/** Returns whether the input `name` of `node` has a link. */
export const isLinked = (node, name) => node.inputs.some((input) => input.name === name && input.link != null);

/** Sets the value of `widget`, invokes its callback and requests a canvas redraw. */
export function setWidgetValue(widget, value) {
  widget.value = value;
  widget.callback?.(value);
  app.canvas.setDirty(true, true);
}

/** Calls `setWidgetValue` on the widget of `node` named `name`. */
export const setNamedWidgetValue = (node, name, value) => setWidgetValue(findWidget(node, name), value);

/** Wraps `target[methodName]` so that `callback` runs after it, with the same receiver and arguments. */
export function chainCallback(target, methodName, callback) {
  const original = target[methodName];
  target[methodName] = function (...args) {
    const result = original?.apply(this, args);
    callback.apply(this, args);
    return result;
  };
}

/** Records an undo step if the graph has changed. ComfyUI itself checks on mouseup, which precedes the click event. */
export function recordUndoStep() {
  app.canvas.emitBeforeChange();
  app.canvas.emitAfterChange();
}

/** Adds the element `panel` to `node` as a non-serialized DOM widget of at least `minHeight` pixels. */
export function addPanelWidget(node, panel, minHeight) {
  // Keys without Ctrl or Meta must not trigger canvas shortcuts.
  panel.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey) event.stopPropagation();
  });
  for (const eventType of ["click", "change"]) panel.addEventListener(eventType, recordUndoStep);
  panel.style.minHeight = `${minHeight - 2 * DOM_WIDGET_MARGIN_PX}px`;
  const options = { serialize: false, hideOnZoom: false, getMinHeight: () => minHeight };
  node.addDOMWidget("panel", "emokgedit", panel, options).serialize = false;
}

/** Replaces a stale DOM panel with `panel`. Undo recreates `node`, but Vue keeps the old DOM. */
export function remountPanel(node, panel) {
  const mountedPanel = node.graph === app.canvas.graph && document.querySelector(`[data-node-id="${node.id}"] .emokgedit`);
  if (mountedPanel && mountedPanel !== panel) mountedPanel.replaceWith(panel);
}
