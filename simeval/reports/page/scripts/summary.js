// The top of a run's screen: how it went, and what it was run with.

import { button, el, facts, showDialog } from "./dom.js";
import { counted, dateTime, duration, statusBar, statusMark, whole, worstStatus } from "./format.js";

export function runSummary(run) {
  const { header } = run;
  const tokens = Object.values(run.usage).reduce((sum, used) => sum + used.input_tokens + used.output_tokens, 0);
  const trials = run.cases.reduce((sum, row) => sum + row.trials.length, 0);
  return el(
    "section.summary",
    el(".headline", statusMark(worstStatus(Object.keys(run.counts))), el("h1", headline(run))),
    el(
      ".summary-facts",
      facts(".facts", [
        ["Agent", header.agent],
        ["Started", dateTime(header.started)],
        ["Took", run.seconds && duration(run.seconds)],
        ["Trials", whole(trials)],
        ["Tokens", tokens && whole(tokens)],
        ["Real tools", header.real_tools.length ? whole(header.real_tools.length) : "none"],
      ]),
      button(".button", "Details", () => showDialog(`Run ${run.id}`, runDetails(run))),
    ),
    statusBar(run.counts),
    run.stopped_early && el("p.banner", `Stopped early. ${run.stopped_early}`),
  );
}

function headline({ counts, cases }) {
  const all = counted(cases.length, "case");
  const undecided = counts.error ? `, ${whole(counts.error)} undecided` : "";
  if (counts.failed) return `${whole(counts.failed)} of ${all} failed${undecided}`;
  if (counts.error) return `${whole(counts.error)} of ${all} could not be decided`;
  if (counts.unscored) return `${whole(counts.unscored)} of ${all} played and not scored`;
  return cases.length > 1 ? `All ${all} passed` : `${all} passed`;
}

function runDetails({ header, usage }) {
  const columns = ["requests", "replayed", "retries", "input_tokens", "output_tokens"];
  const priced = Object.values(usage).some((used) => used.cost != null);
  const titles = ["Role", "Requests", "Replayed", "Retries", "Tokens in", "Tokens out", priced && "Cost"];
  const rows = Object.entries(usage).map(([role, used]) =>
    el(
      "tr",
      el("th", { scope: "row" }, role),
      columns.map((name) => el("td", whole(used[name]))),
      priced && el("td", used.cost?.toFixed(4) ?? "–"),
    ),
  );
  const head = el(
    "tr",
    titles.map((title) => title && el("th", { scope: "col" }, title)),
  );
  return [
    facts(".pairs", [
      ["Agent", header.agent],
      ["Config", header.configs.map((config) => config.path ?? "ADK's default criteria").join(", ")],
      ["Seed", String(header.seed)],
      ["Models", Object.entries(header.models).map(([role, names]) => el("div", `${role}: ${names.join(", ")}`))],
      ["Replayed from", header.replay],
      ["Rescored from", header.rescored_from],
      ["Simulated tools", header.simulated_tools.join(", ") || "none"],
      ["Real tools", header.real_tools.join(", ") || "none"],
      ["Shard", header.shard?.join(" of ")],
    ]),
    rows.length > 0 && el(".scrolls", el("table.usage", el("thead", head), el("tbody", rows))),
  ];
}
