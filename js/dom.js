// DOM helpers. Elements are built from nodes and strings, never from markup, so user text cannot inject HTML.

const SVG_TAGS = new Set(["svg", "g", "path", "text", "title"]);

/** Creates an HTML or SVG element. `on*` attributes become event listeners, and falsy children are skipped. */
export function createElement(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

/** Formats a fraction in [0, 1] as a CSS percentage. */
export const formatCssPercent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

/** Creates a non-draggable image element. */
export const createImage = (url, altText) => createElement("img", { src: url, alt: altText, draggable: "false" });

/** Creates one tab button per label, with the first selected. A click calls `onSelect` with the button's index. */
export function createTabButtons(labels, onSelect) {
  const buttons = labels.map((label, index) => {
    function handleClick(event) {
      for (const button of buttons) button.setAttribute("aria-pressed", button === event.target);
      onSelect(index);
    }
    return createElement("button", { "aria-pressed": index === 0, onclick: handleClick }, label);
  });
  return buttons;
}

/** Creates tab buttons labelled 1 to `pageCount`. A click calls `onSelect` with the zero-based page index. */
export const createPageButtons = (pageCount, onSelect) => createTabButtons(Array.from({ length: pageCount }, (_, index) => `${index + 1}`), onSelect);

/** Creates a paragraph of secondary text, or returns a falsy value if `text` is empty. */
export const createMutedText = (text) => text && createElement("p", { class: "muted" }, text);

/** Creates a "label: text" paragraph with selectable text, or returns a falsy value if `text` is empty. */
export const createLabelledText = (label, text) =>
  text && createElement("p", {}, createElement("span", { class: "muted" }, `${label}: `), createElement("span", { class: "prompt" }, text));
