// Test helpers that edit the open workflow and report page state. Nodes are addressed by title, at any subgraph depth.
window.graphTools = {
  finishedPromptIds: new Set(),
  openTransactionCount: 0,

  // ComfyUI sets window.app early, and clears `spinner` after it has restored the previous workflow.
  isAppReady: () => window.app?.extensionManager.spinner === false && app.api.socket?.readyState === WebSocket.OPEN && Boolean(app.api.clientId),

  // Records finished runs, and disables the expiry of the pack's toasts so that a slow run cannot outlast them.
  installHooks() {
    for (const eventType of ["execution_success", "execution_error"]) {
      app.api.addEventListener(eventType, ({ detail }) => graphTools.finishedPromptIds.add(detail.prompt_id));
    }
    const { toast } = app.extensionManager;
    const addToast = toast.add;
    toast.add = (message) => addToast(message.summary?.includes("another photo") ? { ...message, life: undefined } : message);
  },

  isStorageIdle: () => graphTools.openTransactionCount === 0,

  // From the "executed" event to rendering, each of the pack's transactions starts before the previous one completes.
  isRunRendered: (promptId) => graphTools.finishedPromptIds.has(promptId) && graphTools.isStorageIdle(),

  // Returns whether ComfyUI's debounced draft of the active workflow has the current widget values.
  isDraftSaved() {
    const readItem = (key) => JSON.parse(localStorage.getItem(key));
    const { path } = app.extensionManager.workflow.activeWorkflow;
    const { entries = {} } = readItem("Comfy.Workflow.DraftIndex.v2:personal") ?? {};
    const draft = readItem(`Comfy.Workflow.Draft.v2:personal:${Object.keys(entries).find((key) => entries[key].path === path)}`);
    const serializeValues = ({ nodes }) => nodes.map((node) => JSON.stringify([node.id, node.widgets_values ?? []])).sort().join();
    return draft !== null && serializeValues(JSON.parse(draft.data)) === serializeValues(app.rootGraph.serialize());
  },

  getChangeTracker: () => app.extensionManager.workflow.activeWorkflow.changeTracker,

  // app.loadApiJson returns before ComfyUI activates the new workflow. Until then, edits enter the previous undo history.
  isWorkflowActive: (nodeId) => graphTools.getChangeTracker()?.initialState.nodes.some(({ id }) => `${id}` === nodeId),

  getRedoCount: () => graphTools.getChangeTracker().redoQueue.length,

  isUndoComplete: (redoCount) => graphTools.getRedoCount() === redoCount && !graphTools.getChangeTracker()._restoringState,

  // Returns whether the graph differs from ComfyUI's last snapshot, so that the next mouseup would add an undo step.
  hasUnrecordedChanges() {
    const tracker = graphTools.getChangeTracker();
    return !tracker.constructor.graphEqual(tracker.activeState, JSON.parse(JSON.stringify(app.rootGraph.serialize())));
  },

  // A Load Image node fetches its preview asynchronously, and grows to fit it in the next draw.
  isPreviewLoaded(title) {
    const hasPreview = graphTools.findNode(title).widgets.some(({ name }) => name === "$$canvas-image-preview");
    app.canvas.draw(true, true);
    return hasPreview;
  },

  loadTemplate: (workflow, name) => app.loadGraphData(workflow, true, true, name, { openSource: "template" }),

  listNodes: (graph = app.rootGraph) => graph.nodes.flatMap((node) => [node, ...(node.subgraph ? graphTools.listNodes(node.subgraph) : [])]),

  findNode: (title) => graphTools.listNodes().find((node) => node.title === title),

  // Returns the outermost widget that the node's widget is promoted to.
  findWidget(title, name) {
    const node = graphTools.findNode(title);
    const link = node?.getInputLink && !node.subgraph && node.getInputLink(node.findInputSlot(name));
    const host = link?.originIsIoNode && graphTools.listNodes().find(({ subgraph }) => subgraph === node.graph);
    return host ? graphTools.findWidget(host.title, node.graph.inputs[link.origin_slot].name) : node?.widgets.find((widget) => widget.name === name);
  },

  setValue(title, name, value) {
    const widget = graphTools.findWidget(title, name);
    widget.value = value;
    widget.callback?.(value);
  },

  // `valuesByType` maps a node type to widget values by name.
  setValuesByType(valuesByType) {
    for (const node of app.graph.nodes) {
      for (const widget of node.widgets ?? []) {
        const value = valuesByType[node.type]?.[widget.name];
        if (value === undefined) continue;
        widget.value = value;
        widget.callback?.(value);
      }
    }
  },

  // Sets a widget value and records an undo step, as a mouseup does.
  commitValue(title, name, value) {
    app.canvas.emitBeforeChange();
    graphTools.findWidget(title, name).value = value;
    app.canvas.emitAfterChange();
  },

  // Adds a node and records an undo step, as the search box does.
  addNode(type, title) {
    app.canvas.emitBeforeChange();
    app.graph.add(LiteGraph.createNode(type, title));
    app.canvas.emitAfterChange();
  },

  createSubgraph(title, nodeTitles) {
    app.rootGraph.convertToSubgraph(new Set(nodeTitles.map(graphTools.findNode))).node.title = title;
  },

  promoteWidget(hostTitle, title, name) {
    const node = graphTools.findNode(title);
    const input = node.inputs[node.findInputSlot(name)];
    graphTools.findNode(hostTitle).subgraph.addInput(name, input.type).connect(input, node);
  },

  // Adds an instance of the same subgraph, with its first input connected to `originTitle`.
  duplicateNode(title, copyTitle, originTitle) {
    const copy = LiteGraph.createNode(graphTools.findNode(title).type);
    app.rootGraph.add(copy);
    copy.title = copyTitle;
    graphTools.findNode(originTitle).connect(0, copy, 0);
  },

  openSubgraph(...titles) {
    app.canvas.setGraph(app.rootGraph);
    for (const node of titles.map(graphTools.findNode)) app.canvas.openSubgraph(node.subgraph, node);
  },

  openMaskEditor(title) {
    app.canvas.selectItems([graphTools.findNode(title)]);
    app.extensionManager.command.execute("Comfy.MaskEditor.OpenMaskEditor");
  },

  fitView() {
    app.canvas.draw(true, true); // updates the node sizes
    const { nodes } = app.canvas.graph;
    const [left, top] = [0, 1].map((axis) => Math.min(...nodes.map(({ pos }) => pos[axis])));
    const [right, bottom] = [0, 1].map((axis) => Math.max(...nodes.map(({ pos, size }) => pos[axis] + size[axis])));
    app.canvas.ds.fitToBounds([left, top, right - left, bottom - top], { zoom: 0.85 });
    app.canvas.setDirty(true, true);
  },
};

// Counts the open transactions on the pack's IndexedDB database.
IDBDatabase.prototype.transaction = new Proxy(IDBDatabase.prototype.transaction, {
  apply(createTransaction, database, args) {
    const transaction = createTransaction.apply(database, args);
    if (database.name === "emokgedit") {
      graphTools.openTransactionCount++;
      for (const eventType of ["complete", "abort"]) transaction.addEventListener(eventType, () => graphTools.openTransactionCount--);
    }
    return transaction;
  },
});
