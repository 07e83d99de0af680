// A run's screen: a row for each case and a column for each criterion.

import { button, el, fill, icon, notice } from "./dom.js";
import { filterBar } from "./filters.js";
import { STATUS_WORDS, badge, counted, figure, shortName, statusMark, whole, worstStatus } from "./format.js";
import { caseRoute, go, linkTo, remember } from "./route.js";
import { VirtualRows } from "./rows.js";
import { cellOf } from "./run.js";
import { runSummary } from "./summary.js";

const GRID_ROW_HEIGHT = 52;
const MOST_COLUMNS = 12;
const MOST_TRIAL_DOTS = 10;

export function gridScreen(run, route) {
  const columns = columnsOf(run);
  const head = el(".grid-head", { role: "row" });
  const nothing = el("div");
  const grid = el(".grid", {
    role: "grid",
    tabindex: 0,
    "aria-label": "Cases by criterion",
    style: { "--columns": Math.max(1, columns.length) },
    onkeydown: (event) => event.target === grid && onGridKey(event),
  });
  const filters = filterBar(run, route, changed);
  const rows = new VirtualRows(grid, GRID_ROW_HEIGHT, drawRow);
  let active = 0;

  function drawRow(row, index) {
    const attributes = {
      id: `row-${index}`,
      role: "row",
      "aria-rowindex": index + 2,
      "aria-selected": index === active,
    };
    const onclick = (event) => event.target.closest("a") || go(caseRoute(route, row));
    const cells = columns.map((column) => gridCell(row, column));
    return el(".grid-row", { ...attributes, onclick }, nameCell(run, row, linkTo(caseRoute(route, row))), cells);
  }

  function drawHead() {
    const sorter = (label, title, orders) => {
      const place = orders.indexOf(route.sort);
      const sort = () => {
        const position = [...head.querySelectorAll("button")].indexOf(control);
        route.sort = orders[place + 1];
        changed();
        head.querySelectorAll("button")[position].focus();
      };
      const descending = place >= 0 && route.sort[0] === "-";
      const control = button("", [el("span", label), place >= 0 && icon(descending ? "down" : "up")], sort, { title });
      const order = place < 0 ? null : descending ? "descending" : "ascending";
      return el("div", { role: "columnheader", "aria-sort": order }, control);
    };
    const header = ({ criteria: [first, ...rest] }) => {
      if (rest.length) return el("div", { role: "columnheader" }, `${whole(rest.length + 1)} more`);
      const orders = [`+${first.name}`, `-${first.name}`];
      return sorter(shortName(first.name), `${first.name}: sort by score`, first.gates ? orders : orders.reverse());
    };
    fill(head, sorter("Case", "Sort in file order", ["file"]), columns.map(header));
  }

  function refresh() {
    const visible = run.visible(route);
    const searching = route.q?.trim() && run.searched < 1;
    active = Math.min(active, Math.max(0, visible.length - 1));
    rows.show(visible);
    grid.setAttribute("aria-rowcount", visible.length + 1);
    const some = visible.length < run.cases.length ? counted(visible.length, "case") : "";
    filters.found.textContent = searching ? `${some} so far…`.trim() : some;
    const clear = button(".button", "Clear the filters", filters.clear);
    fill(nothing, !visible.length && !searching && notice("No case matches", clear));
  }

  function changed() {
    active = grid.scrollTop = 0;
    remember(route);
    drawHead();
    refresh();
  }

  function select(index, options) {
    active = Math.max(0, Math.min(rows.items.length - 1, index));
    grid.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", false);
    rows.reveal(active, options)?.setAttribute("aria-selected", true);
    grid.setAttribute("aria-activedescendant", `row-${active}`);
    grid.focus();
  }

  const open = () => rows.items[active] && go(caseRoute(route, rows.items[active]));

  function onGridKey(event) {
    const page = Math.floor(grid.clientHeight / GRID_ROW_HEIGHT) - 1;
    const move = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[
      event.key
    ];
    if (move) select(active + move);
    else if (event.key === "Enter") open();
    else return;
    event.preventDefault();
  }

  filters.search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    select(0);
  });

  let drawnAt = 0;
  run.onSearched = () => {
    if (!grid.isConnected || (run.searched < 1 && performance.now() - drawnAt < 250)) return;
    drawnAt = performance.now();
    refresh();
  };

  fill(grid, head, rows.node, nothing);
  drawHead();
  return {
    title: run.header.agent,
    node: el(".run-screen", runSummary(run), filters.node, grid),
    keys: { "/": () => filters.search.select(), j: () => select(active + 1), k: () => select(active - 1) },
    shown() {
      refresh();
      select(rows.items.indexOf(run.lastOpened), { centred: true });
    },
  };
}

/** Each case can bring checks of its own, so all but the most missed and most used criteria share a column. */
function columnsOf(run) {
  const gating = run.criteria.filter((each) => each.gates).sort((a, b) => b.troubles - a.troubles || b.cases - a.cases);
  const rare = gating.length > MOST_COLUMNS ? gating.splice(MOST_COLUMNS - 1) : [];
  const measures = run.criteria.filter((each) => !each.gates && each.measured);
  const groups = [...gating.map((each) => [each]), rare, ...measures.map((each) => [each])];
  const column = (criteria) => ({ criteria, numbers: new Set(criteria.map((each) => each.number)) });
  return groups.filter((criteria) => criteria.length).map(column);
}

function nameCell(run, row, href) {
  const dots = row.trials.slice(0, MOST_TRIAL_DOTS).map((status) => el("i", { "data-status": status }));
  const passed = `${row.trials.filter((status) => status === "passed").length} of ${row.trials.length} trials passed`;
  const title = el(
    ".case-title",
    el("a", { href, tabindex: -1 }, run.hasSeveralSets && el("span.quiet", `${row.set}:`), row.id),
    row.trials.length > 1 && el("span.dots", { role: "img", "aria-label": passed, title: passed }, dots),
    row.flaky && badge("flaky", "error"),
    run.has(row, "reviewed") && badge("reviewed", "accent"),
  );
  const why = row.why && el(".why", { title: row.why }, row.why);
  return el(".case-name", { role: "rowheader" }, statusMark(row.status), el("div", title, why));
}

function gridCell(row, { criteria, numbers }) {
  if (criteria.length > 1) {
    const statuses = row.cells.filter(([number]) => numbers.has(number)).map(([, status]) => status);
    const passed = statuses.filter((status) => status === "passed").length;
    return scoreCell(worstStatus(statuses), `${passed}/${statuses.length}`);
  }
  const [, status, score] = cellOf(row, criteria[0]) ?? [];
  return scoreCell(status, status === "informational" && Number.isInteger(score) ? whole(score) : figure(score));
}

function scoreCell(status, text) {
  if (!status) return el(".cell", { role: "gridcell", "aria-label": "does not apply" });
  const word = STATUS_WORDS[status];
  const attributes = { role: "gridcell", "aria-label": word && `${word}, ${text}` };
  return el(".cell", attributes, el("span.score", { "data-status": status }, word && icon(status), text));
}
