// The bar at the top of every screen.

import { el, facts, fill, icon, iconButton, showDialog } from "./dom.js";
import { gridRoute, linkTo } from "./route.js";
import { SERVED } from "./source.js";

const SHORTCUTS = [
  ["j k", "Next and previous case or run"],
  ["↓ ↑ Enter", "Move in the grid, and open a case"],
  ["Esc", "Back to all cases"],
  ["/", "Search"],
  ["] [", "Next and previous trial"],
  ["p", "Play or pause a call"],
  ["t", "Light or dark"],
  ["?", "These keys"],
];

export function drawBar(route, runId) {
  const link = (to, label, current) => el("a", { href: linkTo(to), "aria-current": current && "page" }, label);
  fill(
    document.getElementById("bar"),
    el("a.brand", { href: "#" }, el("span.logo", icon("passed")), "simeval"),
    el(
      "nav",
      { "aria-label": "Screens" },
      SERVED && link({}, "Runs", !runId && !route.chat),
      runId && link(gridRoute(route), el("span.run-id", runId), !route.case),
      SERVED && link({ chat: 1 }, "Chat", Boolean(route.chat)),
    ),
    iconButton("keys", "Keyboard shortcuts", showShortcuts),
    iconButton("theme", "Light or dark", switchTheme),
  );
}

export function showShortcuts() {
  const pairs = SHORTCUTS.map(([keys, action]) => [keys.split(" ").map((key) => el("kbd", key)), action]);
  showDialog("Keyboard shortcuts", facts(".pairs", pairs));
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  withStorage((storage) => storage.setItem("simeval-theme", theme));
}

export function restoreTheme() {
  withStorage((storage) => {
    const theme = storage.getItem("simeval-theme");
    if (theme) document.documentElement.dataset.theme = theme;
  });
}

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A sandboxed frame, in which CI servers show artifacts, has none. The choice then lasts for the visit.
  }
}
