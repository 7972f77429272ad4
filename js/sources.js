// Traces a node's photo and masks upstream to their source files.
import { collectUpstream, getOrigins } from "./graph.js";

const IMAGE_FILE_PATTERN = /\.(png|jpe?g|webp|avif|bmp|gif|tiff?)( \[\w+\])?$/i;
const LOADER_OUTPUT_TYPES = ["IMAGE", "MASK", "VIDEO"];

/** Returns whether `node` is an EmoKGEdit node. */
export const isPackNode = (node) => node.constructor.nodeData?.category === "EmoKGEdit";

/** Returns whether `name` has an image extension, optionally followed by an annotation such as " [input]". */
export const isImageFile = (name) => IMAGE_FILE_PATTERN.test(name);

/** Returns the widgets that supply the unlinked inputs of `instance`. */
export const getWidgets = (instance) => [...instance.inputs.values()].flatMap(({ widget }) => widget ?? []);

/** Returns the non-empty string values of the widgets of `instances`. */
export const getStrings = (instances) => instances.flatMap(getWidgets).map(({ value }) => value).filter((value) => typeof value === "string" && value.trim());

// Returns whether `node` outputs an image, mask or video and has no linked non-widget input.
function isLoader({ node, inputs }) {
  const isNonWidgetInputLinked = ({ name, widget }) => !widget && inputs.get(name)?.origin;
  return node.outputs.some(({ type }) => LOADER_OUTPUT_TYPES.includes(type)) && !node.inputs.some(isNonWidgetInputLinked);
}

/** Returns the file names that `instance` reads: the lines of a loader's first input, or any image file name in another node's widgets. */
export function getFileNames(instance) {
  const [{ widget, origin } = {}] = instance.inputs.values();
  const values = !isLoader(instance) ? getStrings([instance]).filter(isImageFile) : origin ? getStrings(collectUpstream(origin)) : [widget?.value];
  const lines = values.flatMap((value) => (typeof value === "string" ? value.split("\n") : []));
  return lines.map((line) => line.trim().replace(/ \[input\]$/, "")).filter(Boolean);
}

// EmoKGEdit nodes take the photo, or a value derived from it, in their first input.
function getPhotoOrigins({ node, inputs }) {
  const slots = isPackNode(node) ? node.inputs.slice(0, 1) : node.inputs.filter(({ type, widget }) => type !== "MASK" && !widget);
  return slots.flatMap(({ name }) => inputs.get(name)?.origin ?? []);
}

/** Returns the upstream loader instances that supply the photo of `instance`. */
export const getPhotoLoaders = (instance) => collectUpstream(instance, getPhotoOrigins).slice(1).filter(isLoader);

/** Returns the file names of the photos that `instance` processes. */
export const getPhotoNames = (instance) => getPhotoLoaders(instance).flatMap(getFileNames);

/**
 * Returns the file-reading instances from which `origin` computes a mask, excluding `photoLoaders`.
 * The traversal stops at EmoKGEdit nodes, whose inputs are checked separately.
 */
export function getMaskSources(origin, photoLoaders) {
  const isTraversalBoundary = (instance) => isPackNode(instance.node) || isLoader(instance);
  const upstream = collectUpstream(origin, (instance) => (isTraversalBoundary(instance) ? [] : getOrigins(instance)));
  return upstream.filter((instance) => !photoLoaders.includes(instance) && getFileNames(instance).length > 0);
}
