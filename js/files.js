// Front-end support for the nodes that load and save files.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { createElement, createImage, createLabelledText, createMutedText } from "./dom.js";
import { findWidget, recordUndoStep, setNamedWidgetValue } from "./widgets.js";

/** Renders a Save Photo result: the preview, file name and note. */
export const renderSavedPhoto = (entry) => [
  createElement("div", { class: "frame" }, createImage(entry.picture, "The saved photo")),
  createElement("p", {}, entry.name),
  createMutedText(entry.note),
];

/** Renders a Save Look result: the name under which Load Look lists the file. */
export const renderSavedLook = (entry) => [createLabelledText("In Load Look as", entry.saved)];

/** Expands %date:...% and %Node title.widget% in `filename_prefix` on queueing. ComfyUI does this only for its built-in save nodes. */
export function enablePrefixTokens(node) {
  const widget = findWidget(node, "filename_prefix");
  widget.serializeValue = async () => {
    if (!widget.value.includes("%")) return widget.value;
    // utils.js is not public API, so the other modules must load without it.
    const { applyTextReplacements } = await import("../../scripts/utils.js");
    return applyTextReplacements(app, widget.value);
  };
}

/** Disables ComfyUI's image preview on `node`. The panel has its own preview, which also covers formats that a browser cannot decode. */
export function disableImagePreview(node) {
  node.hideOutputImages = true; // Vue renderer
  node.onDrawBackground = () => {}; // canvas renderer
}

// Resolves to the server-side names of the uploaded files. Each failed upload shows an error toast.
async function uploadFiles(files) {
  const fileNames = [];
  for (const file of files) {
    const body = new FormData();
    body.append("image", file);
    const response = await api.fetchApi("/upload/image", { method: "POST", body });
    if (response.ok) fileNames.push((await response.json()).name);
    else app.extensionManager.toast.add({ severity: "error", summary: `${file.name}: ${response.statusText}` });
  }
  return fileNames;
}

/** Adds a button that uploads image files and writes their names to the `photos` widget. */
export function addUploadButton(node) {
  async function handleChange({ target }) {
    setNamedWidgetValue(node, "photos", (await uploadFiles(target.files)).join("\n"));
    recordUndoStep();
  }
  const openFileDialog = () => createElement("input", { type: "file", accept: "image/*,.heic,.heif,.hif", multiple: "", onchange: handleChange }).click();
  node.addWidget("button", "choose photos", null, openFileDialog, { serialize: false }).serialize = false;
}
