// Talk to the agent, and keep the conversation as a case.

import { button, command, el, facts, field, fill, form, icon, notice, toast } from "./dom.js";
import { askToSave } from "./saving.js";
import { api } from "./source.js";
import { stepList } from "./steps.js";
import { endingLine } from "./trial.js";

const POLL_MILLISECONDS = 200;

export async function chatScreen() {
  let chat = await api("chat");
  if (!chat.agent) {
    const how = [el("p", "Start the viewer with an agent to talk to:"), command("simeval view --agent AGENT_DIR")];
    return { title: "Chat", node: el(".page", notice("No agent to chat with", how)) };
  }
  const log = el(".chat-log", { tabindex: 0, role: "log", "aria-label": "Conversation" });
  const surroundings = el(".stack");
  const message = el("textarea", {
    name: "text",
    rows: 2,
    placeholder: `Say something to ${chat.agent}`,
    "aria-label": "Your message",
    onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      composer.requestSubmit();
    },
  });
  const sendButton = el("button.button.primary", "Send");
  const composer = form(".composer", send, message, sendButton);
  const initialState = el("textarea.code", { name: "state", rows: 3, placeholder: "{}", spellcheck: "false" });
  const saveButton = button(".button.primary", [icon("save"), "Save as a case"], askToSaveChat);
  let [drawn, timer, open, starting] = ["", 0, true, null];

  function show(latest) {
    chat = latest;
    clearTimeout(timer);
    if (open && chat.waiting_for === "agent") timer = setTimeout(() => act("chat"), POLL_MILLISECONDS);
    if (drawn === (drawn = JSON.stringify(chat))) return;
    sendButton.disabled = Boolean(chat.conversation) && chat.waiting_for !== "message";
    saveButton.disabled = !chat.turns_to_save;
    fill(
      log,
      chatLog(chat, (approved) => act("chat/confirm", { approved }).then(() => message.focus())),
    );
    fill(surroundings, chatSurroundings(chat));
    log.scrollTop = log.scrollHeight;
    log.querySelector(".confirm button")?.focus();
  }

  const act = (path, body) => api(path, body).then(show, (error) => toast(error.message));

  async function start() {
    fill(log, el("p.working", "Starting the agent"));
    drawn = "";
    try {
      chat = await api("chat/start", { state: initialState.value });
    } finally {
      show(chat);
    }
  }

  async function send({ text }) {
    if (!text.trim() || sendButton.disabled) return;
    await starting;
    show(await api("chat/say", { text }));
    if (message.value === text) message.value = "";
  }

  async function startOver() {
    if (chat.unsaved && !confirm("This conversation has not been saved. Start a new one?")) return;
    await (starting = start());
    message.focus();
  }

  function askToSaveChat() {
    const explanation =
      "Your words become the script. The agent's tool calls, replies and final state become what is expected, " +
      "and simulated tools will answer as they did here.";
    askToSave("Save as a case", explanation, "chat/save", { name: chat.name, file: chat.file }, () => act("chat"));
  }

  initialState.value = chat.initial_state ?? "";
  const restart = [field("State at the start, as JSON", initialState), el(".actions", el("button.button", "New chat"))];
  const restartForm = form(".stack", startOver, restart);
  const side = el("section.judgement", el(".actions", saveButton), surroundings, restartForm);
  return {
    title: "Chat",
    node: el(".trial.chat", el("section.talk", el("h1", `Chat with ${chat.agent}`), log, composer), side),
    shown() {
      message.focus();
      if (chat.conversation) show(chat);
      else restartForm.requestSubmit(); // at once, so that the real tools are named before anything is said
    },
    left: () => (open = false),
  };
}

function chatLog({ conversation, real_tools, waiting_for, request, stop_reason, stop_detail }, answer) {
  if (!conversation)
    return notice("The agent has not started", el("p", "Put right what is wrong, and choose New chat."));
  if (!conversation.steps.length && !stop_reason) {
    return notice(
      "Say something to begin",
      el("p", "Tools answer as they would in a run. Save a conversation to make it a test."),
      real_tools.length > 0 && el("p.banner", `These tools really run: ${real_tools.join(", ")}.`),
    );
  }
  const choices = [
    button(".button.primary", "Approve", () => answer(true)),
    button(".button", "Reject", () => answer(false)),
  ];
  return [
    stepList(conversation),
    waiting_for === "agent" && el("p.working", "The agent is working"),
    request &&
      el(
        ".card.confirm",
        el("b", "The agent asks before it calls"),
        el("code.payload", request),
        el(".actions", choices),
      ),
    stop_reason && endingLine(stop_reason, stop_detail),
  ];
}

function chatSurroundings({ conversation, config, real_tools, simulated_tools, warnings }) {
  if (!conversation) return null;
  return [
    facts(".tools", [
      ["Config", config ?? "None, so a model answers every tool."],
      ["Simulated tools", simulated_tools.join(", ") || "none"],
      ["Real tools", real_tools.join(", ") || "none"],
    ]),
    warnings.map((warning) => el("p.banner", warning)),
    el("h2", "State now"),
    el("pre", conversation.final_state || "{}"),
  ];
}
