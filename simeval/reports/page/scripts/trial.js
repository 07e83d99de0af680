// One trial: the conversation beside what the criteria made of it.

import { button, command, el, facts, folded, icon } from "./dom.js";
import { isTrouble, spaced } from "./format.js";
import { callPlayer } from "./player.js";
import { callReview } from "./reviews.js";
import { askToSave } from "./saving.js";
import { SERVED } from "./source.js";
import { lightSteps, stepList } from "./steps.js";
import { verdictPanel } from "./verdicts.js";

const ENDINGS = {
  user_finished: "The user finished",
  script_finished: "The script finished",
  agent_finished: "The agent finished",
  turn_limit: "The turn limit was reached",
  agent_error: "The agent raised an error",
  agent_timeout: "The agent timed out",
  unanswered_tool: "Nothing answered a tool call",
  harness_error: "The harness got no usable answer",
};

export function trialView(run, details, trial) {
  const player = callPlayer(run, trial, (numbers) => {
    for (const step of steps.querySelectorAll(".step")) {
      step.classList.toggle("sounding", numbers.includes(Number(step.dataset.step)));
    }
  });
  const steps = stepList(trial, player?.playStep);
  let scrolls = false;
  const verdicts = verdictPanel(run, trial, (numbers, status) => {
    lightSteps(conversation, numbers, status);
    const first = steps.querySelector("[data-lit]");
    // Where the verdicts sit above the conversation, opening a case shouldn't scroll past them.
    const mayScroll = scrolls || conversation.scrollHeight > conversation.clientHeight;
    if (first && mayScroll && !isInSight(first)) first.scrollIntoView({ block: "center" });
  });
  const ending = endingLine(trial.stop_reason, trial.stop_detail);
  const brokeOff = isTrouble(trial.status) && !trial.verdicts.length;
  const conversation = el(
    "section.conversation",
    { "aria-label": "Conversation", tabindex: 0 },
    player?.node,
    details.scenario && scenarioCard(details.scenario),
    trial.earlier.length > 0 && folded("Said before the case began", () => trial.earlier.map((line) => el("p", line))),
    steps,
    ending,
    player && callReview(run, trial),
  );
  const side = el(
    "section.judgement",
    { "aria-label": "Verdicts" },
    brokeOff && el(".broke-off", { "data-status": trial.status }, endingLine(trial.stop_reason, trial.stop_detail)),
    verdicts.node,
    el(".stack", el("h2", "Run it again"), command(details.command)),
    background(details, trial),
  );
  return {
    node: el(".trial", conversation, side),
    player,
    actions: saveButton(run, details, trial),
    shown() {
      verdicts.chooseFirstTrouble();
      scrolls = true;
    },
  };
}

function isInSight(node) {
  const { left, top, bottom } = node.getBoundingClientRect();
  return [top + 2, bottom - 2].every((y) => node.contains(document.elementFromPoint(left + 20, y)));
}

export function endingLine(reason, detail) {
  return el(".ending", el("b", ENDINGS[reason] ?? spaced(reason)), detail && el("p", detail));
}

function scenarioCard({ conversation_plan, user_persona }) {
  const persona = user_persona && el("span.quiet", ` · ${user_persona.id ?? user_persona}`);
  return el(".plan", el("div", el("b", "The user's plan"), persona), el("p", { dir: "auto" }, conversation_plan));
}

function saveButton(run, details, trial) {
  if (!SERVED || !details.scenario || !trial.turns.length) return null;
  const title = "Save as a scripted case";
  const explanation =
    "The user's words become a script, and simulated tools will answer as they did here. " +
    "The case keeps its checks and rubrics.";
  const defaults = { trial: trial.key, name: `${trial.key[1]}_scripted`, file: details.file };
  const path = `runs/${encodeURIComponent(run.id)}/scripts`;
  const ask = () => askToSave(title, explanation, path, defaults);
  return button(".button", [icon("save"), el("span", title)], ask, { "aria-label": title });
}

function background(details, trial) {
  const tool = ({ name, description }) => [name, description || "–"];
  const instructions = (agent) => [
    el("pre", agent.instructions || "(no instructions)"),
    Object.entries(agent.later_instructions).map(([turn, text]) => [el("b", `From turn ${turn}`), el("pre", text)]),
    facts(".tools", agent.tools.map(tool)),
  ];
  return el(
    "div",
    details.initial_state && folded("State at the start", () => el("pre", details.initial_state)),
    trial.final_state && folded("State at the end", () => el("pre", trial.final_state)),
    Object.entries(details.agents[trial.agents]).map(([name, agent]) =>
      folded(`Instructions and tools of ${name}`, () => instructions(agent)),
    ),
  );
}
