// A conversation as numbered steps, for a stored trial and for a chat.

import { markedDifferences } from "./diff.js";
import { el, facts, iconButton } from "./dom.js";
import { badge, clockTime, counted, duration } from "./format.js";

const SOURCES = {
  real: ["real", "plain", "The tool itself ran."],
  injected: ["simulated · injected", "accent", "The config gave this answer. The tool did not run."],
  mocked: ["simulated · mocked", "accent", "A model made up this answer. The tool did not run."],
  expected: ["simulated · from the case", "accent", "The case's script gave this answer. The tool did not run."],
  callback: ["agent's callback", "plain", "The agent's own callback or plugin answered. The tool did not run."],
  rejected: ["rejected", "error", "The call was refused before it reached the tool."],
};
const DEEPEST_INDENT = 4;

/** `play`, given a spoken step, plays it. */
export function stepList({ steps, turns }, play) {
  const depths = new Map();
  const items = steps.map((step, index) => {
    depths.set(step.number, step.parent ? (depths.get(step.parent) ?? 0) + 1 : 0);
    const beginsTurn = step.turn > 0 && step.turn !== steps[index - 1]?.turn;
    return [beginsTurn && turnHeading(step.turn, turns[step.turn - 1]), stepItem(step, depths.get(step.number), play)];
  });
  return el("ol.steps", { "aria-label": "Conversation" }, items);
}

/** Mark these steps, and no others, wherever they are drawn under `root`. */
export function lightSteps(root, numbers, status) {
  for (const node of root.querySelectorAll("[data-step]")) {
    if (numbers.includes(Number(node.dataset.step))) node.dataset.lit = status;
    else delete node.dataset.lit;
  }
}

function turnHeading(number, effort) {
  const spent = [
    effort?.seconds && duration(effort.seconds),
    effort?.model_calls && counted(effort.model_calls, "model call"),
    effort?.tokens && counted(effort.tokens, "token"),
  ];
  return el("li.turn", el("b", `Turn ${number}`), el("span", spent.filter(Boolean).join(" · ")));
}

function stepItem(step, depth, play) {
  const attributes = { "data-step": step.number, "data-kind": step.kind };
  const body = { user: spoken, agent: spoken, call: toolCall, answer: toolAnswer, confirmation }[step.kind](step, play);
  const indent = { style: { "--depth": Math.min(depth, DEEPEST_INDENT) } };
  return el("li.step", attributes, el("span.number", step.number), el(depth ? ".said.nested" : ".said", indent, body));
}

function byline(step, name, ...more) {
  const inside = step.parent && badge(`inside step ${step.parent}`, "plain", "The user sees nothing of this step.");
  return el(".byline", el("b", name), more, inside);
}

function spoken(step, play) {
  const { speech } = step;
  const marks = speech && [
    el("span", clockTime(speech.start)),
    speech.barge_in && badge("barge-in", "error", "The user began while the agent was still speaking."),
    speech.interrupted && badge("interrupted", "error", "The agent broke off."),
    speech.misheard.length > 0 && badge(`misheard: ${speech.misheard.join(", ")}`, "failed"),
    play && !step.silent_for && iconButton("play", `Play step ${step.number}`, () => play(step)),
  ];
  const misheard = speech?.heard != null && saidAgainstHeard(step.text, speech.heard);
  const words = misheard || el("p", { dir: "auto" }, step.text || el("span.quiet", wordless(step)));
  return [byline(step, step.kind === "user" ? "User" : step.author, marks), el(".bubble", words)];
}

function wordless({ silent_for }) {
  return silent_for ? `(silent for ${duration(silent_for)})` : "(no words)";
}

function saidAgainstHeard(text, heard) {
  const marked = markedDifferences(text, heard, { loosely: true });
  if (marked.flat().every((piece) => typeof piece === "string")) return null;
  return facts(".compared", [
    ["Said", marked[0]],
    ["Heard", heard ? marked[1] : el("span.quiet", "(nothing)")],
  ]);
}

function toolCall(step) {
  const byCode = !step.by_model && badge("called by code", "plain", "A workflow or other code made this call.");
  return [byline(step, step.author, el("span", "calls"), byCode), payload(step.tool, step.args)];
}

function toolAnswer(step) {
  return [byline(step, step.tool, el("span", "returns"), badge(...SOURCES[step.source])), payload(null, step.result)];
}

function confirmation(step) {
  return byline(
    step,
    "User",
    badge(step.approved ? "approves" : "rejects", step.approved ? "passed" : "failed"),
    step.tool,
  );
}

/** JSON that came on several lines is long, so it shows one line until it is opened. */
function payload(tool, json) {
  const name = tool && el("b", tool);
  if (!json.includes("\n") && json.length < 400) return el("code.payload", name, name && json && " ", json);
  const preview = el("summary", el("code", name, name && " ", json.slice(0, 400)));
  return el("details.payload", preview, el("pre", { tabindex: 0 }, json));
}
