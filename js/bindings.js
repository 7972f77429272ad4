// Binds each photo-specific input (a caption, a prompt or a separately loaded mask) to the photos that it was set for.
//
// A binding is { input, value, photos }: an input name, the digest of its value, and the digests of
// the photos' file names. It has no node id, so copying or moving into a subgraph preserves it.
import { collectUpstream } from "./graph.js";
import { computeDigest, isMaskEditorFile, isSamePhoto, registerFile } from "./photo_identity.js";
import { getFileNames, getMaskSources, getPhotoLoaders, getPhotoNames, getStrings, getWidgets, isImageFile, isPackNode } from "./sources.js";

const TEXT_INPUTS = ["caption", "prompt"];
const MASK_INPUTS = ["mask", "protect", "sky", "depth"];
const lastQueuedInputs = new WeakMap(); // by node

const getInputNames = (node) => [...TEXT_INPUTS, ...MASK_INPUTS].filter((name) => node.findInputSlot(name) >= 0);

/** Returns whether `node` is an EmoKGEdit node with a photo-specific text or mask input. */
export const hasPhotoInputs = (node) => isPackNode(node) && getInputNames(node).length > 0;

const getBindings = (node) => JSON.parse(JSON.stringify(node.properties.emokgedit_bindings ?? []));

function setBindings(node, bindings) {
  if (!bindings.length) delete node.properties.emokgedit_bindings;
  else if (JSON.stringify(bindings) !== JSON.stringify(getBindings(node))) node.properties.emokgedit_bindings = bindings;
}

const isSameValue = (first, second) => first.input === second.input && first.value === second.value;

// Returns the photo-independent texts or mask file names linked to `input`, and their widgets.
function readSource(input, { widget, origin }, photoLoaders) {
  if (widget) return { texts: [widget.value ?? ""].filter((text) => text.trim()), widgets: [widget] };
  if (MASK_INPUTS.includes(input)) {
    const sources = getMaskSources(origin, photoLoaders);
    return { files: sources.flatMap(getFileNames), widgets: sources.flatMap(getWidgets) };
  }
  const upstream = collectUpstream(origin);
  const sources = upstream.some((instance) => photoLoaders.includes(instance)) ? [] : upstream;
  return { texts: getStrings(sources), widgets: sources.flatMap(getWidgets) };
}

function readInputs(instance) {
  const [photoLoaders, photoNames] = [getPhotoLoaders(instance), getPhotoNames(instance)];
  return getInputNames(instance.node).filter((input) => instance.inputs.has(input)).map((input) => {
    const source = instance.inputs.get(input);
    const { texts = [], files = [], widgets } = readSource(input, source, photoLoaders);
    const content = [...texts, ...files].join("\n");
    return { instance, input, value: content && computeDigest(content), widget: source.widget, widgets, files, photoNames };
  });
}

const readNonEmptyInputs = (instances) => instances.flatMap(readInputs).filter(({ value }) => value);

/** Returns the widgets that determine the photo and the photo-specific inputs of `instance`. */
export const getPhotoInputWidgets = (instance) => [...readInputs(instance).flatMap(({ widgets }) => widgets), ...getPhotoLoaders(instance).flatMap(getWidgets)];

// A file from the mask editor contains the photo that it was painted on, and is valid only for that photo.
function getInitialPhotos({ files, photoNames }) {
  const isComparable = files.some(isMaskEditorFile) && photoNames.every(isImageFile);
  return [...files, ...(isComparable ? [] : photoNames)].map(registerFile);
}

// Workflows saved by 0.7.0 and earlier hold the caption's text and the photo's file names.
function migrateCaptionProperty(node) {
  const { text, photo } = node.properties.emokgedit_caption ?? {};
  delete node.properties.emokgedit_caption;
  if (!text || !photo) return [];
  const names = [photo, ...photo.split(/[,\n]/)].map((name) => name.trim().replace(/ \[input\]$/, ""));
  return [{ input: "caption", value: computeDigest(text), photos: [...new Set(names)].map(registerFile) }];
}

// Returns whether the mask file and the photo both changed since the last run. The mask is then rebound to the new photo.
function isReplacedWithPhoto(inputState, binding) {
  const queuedState = lastQueuedInputs.get(inputState.instance.node)?.find(({ instance, input }) => instance.id === inputState.instance.id && input === inputState.input);
  const isBound = ({ photoNames }) => photoNames.every((name) => binding.photos.includes(computeDigest(name)));
  return queuedState && inputState.files.length > 0 && queuedState.value !== inputState.value && isBound(queuedState) && !isBound(inputState);
}

/** Binds each new input value to the current photo and deletes obsolete bindings. `instances` are all instances of one node. */
export function updateBindings(instances) {
  if (!instances.length) return;
  const { node } = instances[0];
  const inputs = readNonEmptyInputs(instances);
  const isRetained = (binding) => {
    const matches = inputs.filter((inputState) => isSameValue(inputState, binding));
    if (matches.length) return !matches.some((inputState) => isReplacedWithPhoto(inputState, binding));
    // A mask that is muted or disconnected keeps its binding until another replaces it.
    return MASK_INPUTS.includes(binding.input) && !inputs.some(({ input }) => input === binding.input);
  };
  const retainedBindings = [...getBindings(node), ...migrateCaptionProperty(node)].filter(isRetained);
  const unboundInputs = inputs.filter((inputState) => inputState.photoNames.length > 0 && !retainedBindings.some((binding) => isSameValue(inputState, binding)));
  const groups = Map.groupBy(unboundInputs, ({ input, value }) => `${input} ${value}`).values();
  const newBindings = [...groups].map((group) => ({ input: group[0].input, value: group[0].value, photos: [...new Set(group.flatMap(getInitialPhotos))] }));
  setBindings(node, [...retainedBindings, ...newBindings]);
}

/** Records the input values of `instances` at queue time, to detect a later mask replacement. */
export const recordQueuedInputs = (instances) => lastQueuedInputs.set(instances[0].node, readNonEmptyInputs(instances));

/** Adds the current photo to the binding of `inputState`, an item returned by `checkInputs`. */
export function bindToCurrentPhoto(inputState) {
  const bindings = getBindings(inputState.instance.node);
  bindings.find((binding) => isSameValue(inputState, binding))?.photos.push(...inputState.photoNames.map(registerFile));
  setBindings(inputState.instance.node, bindings);
}

/**
 * Resolves to the states of the non-empty inputs of `instances`. `isStale` is true if an input is bound to
 * another photo, and `isUncertain` is true if a file needed for that comparison cannot be read.
 */
export function checkInputs(instances) {
  return Promise.all(readNonEmptyInputs(instances).map(async (inputState) => {
    const binding = getBindings(inputState.instance.node).find((candidate) => isSameValue(inputState, candidate));
    if (!binding) return inputState;
    const compareWithBoundPhotos = (name) => (binding.photos.includes(computeDigest(name)) ? [true] : Promise.all(binding.photos.map((digest) => isSamePhoto(name, digest))));
    const mismatches = (await Promise.all(inputState.photoNames.map(compareWithBoundPhotos))).filter((results) => !results.includes(true));
    return { ...inputState, isStale: mismatches.length > 0, isUncertain: mismatches.flat().includes(undefined) };
  }));
}
