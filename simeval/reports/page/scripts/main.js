// From the address to a screen: { title, node, keys?, shown?, left? }.

import { drawBar, restoreTheme, showShortcuts, switchTheme } from "./bar.js";
import { caseScreen } from "./case.js";
import { chatScreen } from "./chat.js";
import { el, fill, notice, toast } from "./dom.js";
import { gridScreen } from "./grid.js";
import { currentRoute } from "./route.js";
import { Run } from "./run.js";
import { runsScreen } from "./runs.js";
import { SERVED, loadPart } from "./source.js";

const main = document.getElementById("screen");
let currentScreen = null;
let currentRun = null;
let visits = 0;

async function screenFor(route) {
  if (SERVED && !route.run) {
    currentRun = null; // so that a run that was still going is read again
    return route.chat ? chatScreen() : runsScreen();
  }
  if (!currentRun || (SERVED && currentRun.id !== route.run)) currentRun = new Run(await loadPart(route.run, "index"));
  return route.case ? caseScreen(currentRun, route) : gridScreen(currentRun, route);
}

async function navigate() {
  const [route, visit] = [currentRoute(), ++visits];
  main.setAttribute("aria-busy", true);
  const next = await screenFor(route).catch((error) => ({
    title: "Error",
    node: el(".page", notice("This can't be shown", el("p", { role: "alert" }, error.message))),
  }));
  if (visit !== visits) return;
  currentScreen?.left?.();
  currentScreen = next;
  document.title = `${next.title} · simeval`;
  drawBar(route, SERVED ? route.run : currentRun?.id);
  fill(main, next.node).removeAttribute("aria-busy");
  main.focus();
  next.shown?.();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  if (event.target.matches("textarea, select, input:not([type=range], [type=radio])")) {
    if (event.key === "Escape") (main.querySelector(".grid") ?? main).focus();
    return;
  }
  const action = { "?": showShortcuts, t: switchTheme, ...currentScreen?.keys }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

restoreTheme();
fill(main);
addEventListener("hashchange", navigate);
addEventListener("keydown", onKey);
addEventListener("unhandledrejection", (event) => toast(event.reason.message));
navigate();
