// The viewer's first screen: every stored run, newest first.

import { command, el, notice } from "./dom.js";
import { STATUS_WORDS, badge, dateTime, duration, statusBar, statusMark, whole, worstStatus } from "./format.js";
import { linkTo } from "./route.js";
import { api } from "./source.js";

export async function runsScreen() {
  const runs = await api("runs");
  const links = runs.map(runLink);
  const move = (by) => links[Math.max(0, links.indexOf(document.activeElement) + by)]?.focus();
  const list = [
    el("h1", "Runs"),
    el(
      "ul.run-list",
      links.map((link) => el("li", link)),
    ),
  ];
  const empty = notice(
    "No runs yet",
    el("p", "Each run is stored in the folder where it was started."),
    command("simeval run AGENT_DIR"),
  );
  return {
    title: "Runs",
    node: el(".page", el(".column", runs.length ? list : empty)),
    keys: { j: () => move(1), k: () => move(-1) },
  };
}

function runLink({ id, agent, started, seconds, counts, problem }) {
  const statuses = Object.keys(STATUS_WORDS).filter((status) => counts?.[status]);
  const outcome = counts && [
    el("span", statuses.map((status) => `${whole(counts[status])} ${STATUS_WORDS[status]}`).join(" · ")),
    statusBar(counts),
  ];
  return el(
    "a",
    { href: linkTo({ run: id }) },
    statusMark(worstStatus(statuses) ?? "error"),
    el(".run-name", el("b", agent ?? id), el("span.quiet", problem ?? id)),
    el(".run-outcome", outcome ?? badge(problem ? "can't be read" : "not finished", "error")),
    el(".run-time", started && el("span", dateTime(started)), seconds > 0 && el("span.quiet", duration(seconds))),
  );
}
