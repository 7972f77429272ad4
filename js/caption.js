import { createElement } from "./dom.js";
import { getInstances, selectOpenInstance } from "./graph.js";
import { setWidgetValue } from "./widgets.js";

/** Creates a text field that edits the caption widget of `node`, and shows the generated `caption` if that widget is empty. */
export function createCaptionField(node, { caption, isBatch }) {
  // A promoted caption is stored on the subgraph node, and a linked caption has no widget.
  const getWidget = () => selectOpenInstance(getInstances(node))?.inputs.get("caption")?.widget;
  const handleInput = (event) => setWidgetValue(getWidget(), event.target.value);
  const widget = getWidget();
  const field = createElement("input", {
    class: "caption",
    value: widget?.value || caption,
    "aria-label": "Caption",
    title: "What the photo is said to show. Correct it here.",
    oninput: handleInput,
  });
  field.disabled = !widget || isBatch; // the widget's value would apply to every photo in the batch
  return field;
}
