// Resolves the open workflow to the graph that the server executes: subgraphs expanded, reroutes and bypassed nodes skipped.
// app.graphToPrompt() cannot be called on every change, because serializing a widget may upload a file.
//
// A node in a subgraph has one instance per use of that subgraph: { id, node, host, inputs }.
// `id` is the execution id ("7:3"), and `host` is the instance of the enclosing subgraph node.
// `inputs` maps an input name to its source: { widget } for a value, or { origin, slot } for a link.
import { app } from "../../scripts/app.js";

const [MUTED, BYPASSED] = [2, 4]; // values of node.mode
const openedHostIds = new Map(); // subgraph id -> id of the subgraph node that it was last opened from

function createNodeInstances(graph, host) {
  const siblings = new Map();
  for (const node of graph.nodes) {
    const instance = { id: host ? `${host.id}:${node.id}` : `${node.id}`, node, host, siblings };
    if (node.subgraph) instance.children = createNodeInstances(node.subgraph, instance);
    siblings.set(`${node.id}`, instance);
  }
  return siblings;
}

// `visited` holds the links already followed, and ends a cycle of bypassed or virtual nodes.
function resolveLink(link, scope, host, visited) {
  const key = `${host?.id} ${link?.id}`;
  if (!link || visited.has(key)) return undefined;
  visited.add(key);
  if (link.originIsIoNode) return resolveInput(host, host.node.findInputSlot(host.node.subgraph.inputs[link.origin_slot]?.name), visited);
  const origin = scope.get(`${link.origin_id}`);
  return origin && resolveOutput(origin, link.origin_slot, visited);
}

function resolveInput({ node, siblings, host }, slot, visited = new Set()) {
  const input = node.inputs[slot];
  if (!input) return undefined;
  const widget = node.getWidgetFromSlot(input);
  const link = input.link == null ? undefined : node.graph.getLink(input.link);
  return resolveLink(link, siblings, host, visited) ?? (widget && { widget });
}

function resolveOutput(instance, slot, visited) {
  const { node, siblings, host, children } = instance;
  if (node.mode === MUTED) return undefined;
  if (node.mode === BYPASSED) {
    const hasOutputType = (input) => input && LiteGraph.isValidConnection(input.type, node.outputs[slot]?.type);
    return resolveInput(instance, hasOutputType(node.inputs[slot]) ? slot : node.inputs.findIndex(hasOutputType), visited);
  }
  if (children) return resolveLink(node.subgraph.outputs[slot]?.getLinks()[0], children, instance, visited);
  if (!node.isVirtualNode) return { origin: instance, slot };
  if (node.type === "PrimitiveNode") return node.widgets?.length ? { origin: instance, slot } : undefined;
  return resolveLink(node.getInputLink(slot), siblings, host, visited);
}

function resolveInputs(instance) {
  const { widgets = [], inputs } = instance.node;
  const isSerialized = ({ serialize, options }) => serialize !== false && options?.serialize !== false;
  const values = widgets.filter(isSerialized).map((widget) => [widget.name, { widget }]);
  const links = inputs.map(({ name, link }, slot) => [name, link != null && resolveInput(instance, slot)]);
  return new Map([...values, ...links.filter(([, source]) => source)]);
}

/** Returns every node instance in the workflow, with subgraphs expanded and inputs resolved. */
export function flattenGraph() {
  const flattenScope = (scope) => [...scope.values()].flatMap((instance) => (instance.children ? flattenScope(instance.children) : [instance]));
  const instances = flattenScope(createNodeInstances(app.rootGraph));
  for (const instance of instances) instance.inputs = resolveInputs(instance);
  return instances;
}

/** Returns the instances of `node`: one per use of its enclosing subgraphs. */
export const getInstances = (node) => flattenGraph().filter((instance) => instance.node === node);

/** Returns the instances that are linked to the inputs of `instance`. */
export const getOrigins = (instance) => [...instance.inputs.values()].flatMap(({ origin }) => origin ?? []);

/** Returns `instance` and every instance reachable from it through `getNext`, in breadth-first order. */
export function collectUpstream(instance, getNext = getOrigins) {
  const upstream = new Set([instance]);
  for (const current of upstream) for (const origin of getNext(current)) upstream.add(origin);
  return [...upstream];
}

/** Returns whether an instance executes: neither it nor an enclosing subgraph node is muted or bypassed. */
export const isActive = ({ node, host }) => node.mode !== MUTED && node.mode !== BYPASSED && (!host || isActive(host));

/** Formats the titles and ids of an instance and its enclosing subgraph nodes, as "outer #7 / inner #3". */
export const formatPath = ({ node, host }) => `${host ? `${formatPath(host)} / ` : ""}${node.title} #${node.id}`;

/** Records the subgraph node through which each subgraph is opened, and calls `onNavigate` when the displayed graph changes. */
export function trackOpenSubgraphs(onNavigate) {
  app.canvas.canvas.addEventListener("subgraph-opened", ({ detail }) => openedHostIds.set(detail.subgraph.id, detail.fromNode?.id));
  app.canvas.canvas.addEventListener("litegraph:set-graph", onNavigate);
}

/** Returns the item of `instances` in the open subgraph. A node's instances share one panel. */
export function selectOpenInstance(instances) {
  const countOpenedHosts = ({ host }) => (host ? Number(openedHostIds.get(host.node.subgraph.id) === host.node.id) + countOpenedHosts(host) : 0);
  return instances.toSorted((a, b) => countOpenedHosts(b) - countOpenedHosts(a))[0];
}
