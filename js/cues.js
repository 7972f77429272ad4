// The list of selected and rejected cues, with buttons that edit the `pinned` and `banned` widgets.
import { createElement, createLabelledText, createMutedText } from "./dom.js";
import { EMOTION_COLOURS } from "./emotions.js";
import { findWidget, isLinked, setNamedWidgetValue } from "./widgets.js";

const BUTTON_LABELS = { pinned: "pin", banned: "ban" }; // by widget name
const LIST_WIDGET_NAMES = Object.keys(BUTTON_LABELS);

const parseCueList = (node, widgetName) => findWidget(node, widgetName).value.split(/[,;\n]/).map((phrase) => phrase.trim()).filter(Boolean);

// Toggles `cueText` in the widget `widgetName`, and removes it from the other list widget.
function toggleCue(node, widgetName, cueText) {
  const shouldAdd = !parseCueList(node, widgetName).includes(cueText);
  for (const name of LIST_WIDGET_NAMES) {
    const otherCues = parseCueList(node, name).filter((phrase) => phrase !== cueText);
    setNamedWidgetValue(node, name, (shouldAdd && name === widgetName ? [...otherCues, cueText] : otherCues).join(", "));
  }
}

function createCueRow(node, { text, on: target }, reason, borderColour) {
  function createButton(widgetName) {
    function handleClick() {
      toggleCue(node, widgetName, text);
      updateButtons();
    }
    const label = BUTTON_LABELS[widgetName];
    const button = createElement("button", { "aria-label": `${label} ${text}`, onclick: handleClick }, label);
    button.disabled = isLinked(node, widgetName);
    return button;
  }

  function updateButtons() {
    LIST_WIDGET_NAMES.forEach((name, index) => buttons[index].setAttribute("aria-pressed", parseCueList(node, name).includes(text)));
  }

  const buttons = LIST_WIDGET_NAMES.map(createButton);
  updateButtons();
  const description = createElement("span", { class: "grow" }, createElement("b", {}, text), createElement("span", { class: "muted" }, ` (${target}) ${reason}`));
  return createElement("div", { class: "row cue", style: `border-color:${borderColour}` }, description, ...buttons);
}

/** Returns the elements for a plan's note, selected cues and rejected cues. */
export const renderCueList = ({ note, chosen, rejected }, node) => [
  createMutedText(note),
  ...chosen.map((cue) => createCueRow(node, cue, `${cue.type}, by the ${cue.by}`, EMOTION_COLOURS[cue.emotion])),
  rejected.length > 0 && createMutedText("Not used"),
  ...rejected.map((cue) => createCueRow(node, cue, cue.reason, "transparent")),
];

/** Renders a Cue Transfer result: the generated prompts and the cue list. */
export const renderCues = (entry, node) => [
  ...["local_prompt", "prompt", "instruction"].map((name) => createLabelledText(name, entry[name])),
  ...renderCueList(entry, node),
];
