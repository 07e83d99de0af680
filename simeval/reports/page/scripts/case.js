// A case's screen: one of its trials, with the other cases listed beside it.

import { el, fill, folded, icon, iconButton, notice } from "./dom.js";
import { STATUS_WORDS, badge, breakable, isTrouble, statusMark, whole } from "./format.js";
import { caseRoute, go, gridRoute, linkTo } from "./route.js";
import { VirtualRows } from "./rows.js";
import { trialView } from "./trial.js";
import { againstThreshold } from "./verdicts.js";

const LIST_ROW_HEIGHT = 36;

export async function caseScreen(run, route) {
  const row = run.find(route.set ?? "", route.case);
  if (!row) throw new Error(`Run ${run.id} has no case ${route.case}.`);
  run.lastOpened = row;
  const details = await run.details(row);
  const { trials } = details;
  const telling = trials.find((each) => each.status === row.status && isTrouble(row.status));
  const trial = trials.find((each) => each.key[2] + 1 === Number(route.trial)) ?? telling ?? trials[0];
  const view = trial && trialView(run, details, trial);
  const list = caseList(run, route, row);

  const trialRoute = (each) => ({ ...route, trial: each.key[2] + 1 });
  const toTrial = (by) => trials[trials.indexOf(trial) + by] && go(trialRoute(trials[trials.indexOf(trial) + by]));
  const tab = (each) =>
    el(
      "a.chip",
      { href: linkTo(trialRoute(each)), "aria-current": each === trial },
      statusMark(each.status),
      `Trial ${each.key[2] + 1}`,
    );

  const head = el(
    "header.case-head",
    el(
      "a.button.square",
      { href: linkTo(gridRoute(route)), "aria-label": "All cases", title: "All cases" },
      icon("back"),
    ),
    el(".case-heading", el("h1", row.id), el("span.quiet", details.file)),
    badge(STATUS_WORDS[row.status], row.status),
    row.flaky && badge("flaky", "error"),
    el(
      ".stepper",
      view?.actions,
      list.place,
      iconButton("up", "Previous case", () => list.move(-1)),
      iconButton("down", "Next case", () => list.move(1)),
    ),
  );
  const repeats = (trials.length > 1 || details.verdicts.length > 0) && [
    el("nav.chips", { "aria-label": "Trials" }, trials.map(tab)),
    overAllTrials(details.verdicts),
  ];
  const body = el(
    ".case-body",
    head,
    details.note && view && el("p.banner", details.note),
    repeats && el(".repeats", repeats),
    view?.node ?? notice("This case was not played", el("p", run.stopped_early)),
  );
  return {
    title: row.id,
    node: el(".case-screen", list.node, body),
    keys: {
      j: () => list.move(1),
      k: () => list.move(-1),
      "]": () => toTrial(1),
      "[": () => toTrial(-1),
      p: () => view?.player?.toggle(),
      Escape: () => go(gridRoute(route)),
    },
    shown() {
      list.refresh();
      view?.shown();
    },
    left: () => view?.player?.close(),
  };
}

/** The cases that the grid's filters left, in its order. */
function caseList(run, route, current) {
  const node = el("nav.case-list", { "aria-label": "Cases", tabindex: -1 });
  const place = el("span.quiet");
  const rows = new VirtualRows(node, LIST_ROW_HEIGHT, (row) => {
    const attributes = { href: linkTo(caseRoute(route, row)), tabindex: -1, title: `${row.set}:${row.id}` };
    return el("a", { ...attributes, "aria-current": row === current }, statusMark(row.status), el("span", row.id));
  });
  fill(node, rows.node);

  function refresh() {
    rows.show(run.visible(route));
    const index = rows.items.indexOf(current);
    place.textContent = index < 0 ? "" : `${whole(index + 1)} of ${whole(rows.items.length)}`;
    node.scrollTop = run.listScroll;
    if (index >= 0) rows.reveal(index);
  }

  function move(by) {
    const next = rows.items[rows.items.indexOf(current) + by];
    if (next) go(caseRoute(route, next));
  }

  node.addEventListener("scroll", () => (run.listScroll = node.scrollTop), { passive: true });
  run.onSearched = () => run.searched === 1 && node.isConnected && refresh();
  return { node, place, refresh, move };
}

function overAllTrials(verdicts) {
  const decisive = verdicts.filter((verdict) => verdict.status in STATUS_WORDS);
  const missed = decisive.filter((verdict) => isTrouble(verdict.status)).length;
  const line = (verdict) =>
    el(
      ".verdict-title",
      statusMark(verdict.status),
      el("b", breakable(verdict.name), verdict.note && el("span.quiet", ` ${verdict.note}`)),
      el("span.against", againstThreshold(verdict)),
    );
  const title = `Over all trials: ${decisive.length - missed} of ${decisive.length} criteria met`;
  return decisive.length > 0 && folded(title, () => decisive.map(line));
}
