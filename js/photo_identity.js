// Determines whether two files contain the same photo. A workflow refers to a file by the digest of its name.
// The mask editor saves a copy under a new name, so such a copy is compared by its pixels.
import { api } from "../../scripts/api.js";
import { isImageFile } from "./sources.js";
import { readRecord, writeRecords } from "./storage.js";

const THUMBNAIL_SIZE = 32; // pixels per side; downscaling averages out JPEG artefacts
const MIN_CORRELATION = 0.99; // the mask editor converts a photo to sRGB, so its pixels are not equal
const LUMA_WEIGHTS = [0.3, 0.59, 0.11]; // Rec. 601
const FETCH_TIMEOUT_MS = 15000; // queueing waits for the comparison, so a stalled request must not block it
const [FNV_OFFSET_BASIS, FNV_PRIME] = [0xcbf29ce484222325n, 0x100000001b3n];
const fileNames = new Map(); // by digest
const thumbnails = new Map(); // promises, by file name

/** Returns the 64-bit FNV-1a hash of `text` in base 36. crypto.subtle is asynchronous, and unavailable over plain HTTP. */
export function computeDigest(text) {
  let hash = FNV_OFFSET_BASIS;
  for (const byte of new TextEncoder().encode(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * FNV_PRIME);
  return hash.toString(36);
}

/** Returns the digest of the file name `name`, and stores the reverse mapping in IndexedDB. */
export function registerFile(name) {
  const digest = computeDigest(name);
  if (!fileNames.has(digest)) writeRecords([`file ${digest}`], name).catch(console.error);
  fileNames.set(digest, name);
  return digest;
}

async function findFileName(digest) {
  const inputFiles = LiteGraph.registered_node_types.LoadImage?.nodeData.input.required.image[0] ?? [];
  return fileNames.get(digest) ?? (await readRecord(`file ${digest}`))?.value ?? [...inputFiles].find((name) => computeDigest(name) === digest);
}

/** Returns whether the file `name` was saved by ComfyUI's mask editor. */
export const isMaskEditorFile = (name) => /(^|\/)clipspace-/.test(name);

async function fetchThumbnail(name) {
  const [, subfolder = "", filename, type = "input"] = name.match(/^(?:(.*)\/)?(.*?)(?: \[(\w+)\])?$/);
  const query = new URLSearchParams({ filename, subfolder, type, channel: "rgb", preview: "jpeg" });
  const response = await api.fetchApi(`/view?${query}`, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
  const options = { resizeWidth: THUMBNAIL_SIZE, resizeHeight: THUMBNAIL_SIZE, resizeQuality: "high" };
  const context = new OffscreenCanvas(THUMBNAIL_SIZE, THUMBNAIL_SIZE).getContext("2d");
  context.drawImage(await createImageBitmap(await response.blob(), options), 0, 0);
  const { data } = context.getImageData(0, 0, THUMBNAIL_SIZE, THUMBNAIL_SIZE);
  return Array.from({ length: THUMBNAIL_SIZE ** 2 }, (_, pixel) => LUMA_WEIGHTS.reduce((sum, weight, channel) => sum + weight * data[4 * pixel + channel], 0));
}

// Returns the Pearson correlation coefficient, or NaN if either array is constant.
function computeCorrelation(first, second) {
  const [x, y] = [first, second].map((values) => {
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    return values.map((value) => value - mean);
  });
  return x.reduce((sum, value, index) => sum + value * y[index], 0) / (Math.hypot(...x) * Math.hypot(...y));
}

// Resolves to luma values, or to undefined if the file cannot be read.
function getThumbnail(name) {
  if (!isImageFile(name)) return undefined;
  // The mask editor's "mask" layer is the photo without the user's colour strokes.
  const baseLayer = name.replace("clipspace-painted-masked-", "clipspace-mask-");
  if (!thumbnails.has(name)) thumbnails.set(name, fetchThumbnail(baseLayer).catch(() => fetchThumbnail(name)).catch(() => undefined));
  return thumbnails.get(name);
}

/** Resolves to whether the files `name` and `digest` contain the same photo, or to undefined if either is unreadable. */
export async function isSamePhoto(name, digest) {
  if (computeDigest(name) === digest) return true;
  const otherName = await findFileName(digest);
  if (![name, otherName].some(isMaskEditorFile)) return false;
  const [first, second] = await Promise.all([name, otherName].map(getThumbnail));
  if (!first || !second) return undefined;
  return `${first}` === `${second}` || computeCorrelation(first, second) >= MIN_CORRELATION;
}
