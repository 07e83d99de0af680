// The controls above the grid. They change `route` in place, and then call `changed`.

import { button, el, icon } from "./dom.js";
import { STATUS_WORDS, whole } from "./format.js";

export function filterBar(run, route, changed) {
  const set = (name, value) => {
    route[name] = value;
    sync();
    changed();
  };
  const chips = [["", "all"], ...Object.entries(STATUS_WORDS), ["flaky", "flaky"], ["reviewed", "reviewed"]]
    .map(([trait, word]) => [trait, word, run.cases.filter((row) => !trait || run.has(row, trait)).length])
    .filter(([trait, , count]) => count || trait === route.status)
    .map(([trait, word, count]) =>
      button(".chip", [word, el("span.count", whole(count))], () => set("status", trait), { value: trait }),
    );
  const troubled = run.criteria.filter((each) => each.troubles).sort((a, b) => b.troubles - a.troubles);
  const criterion = el(
    "select",
    { "aria-label": "Show the cases that missed a criterion", onchange: () => set("criterion", criterion.value) },
    el("option", { value: "" }, "Any criterion"),
    troubled.map((each) => el("option", { value: each.name }, `${each.name} (${whole(each.troubles)})`)),
  );
  const search = el("input", {
    type: "search",
    placeholder: "Search cases and conversations",
    "aria-label": "Search cases and conversations",
    oninput: () => set("q", search.value),
  });
  const found = el("span.found", { role: "status" });

  function sync() {
    chips.forEach((chip) => chip.setAttribute("aria-pressed", chip.value === (route.status ?? "")));
    criterion.value = route.criterion ?? "";
    if (search.value !== (route.q ?? "")) search.value = route.q ?? "";
  }

  function clear() {
    route.status = route.criterion = "";
    set("q", "");
  }

  sync();
  const node = el(
    ".filters",
    el(".chips", { role: "group", "aria-label": "Status" }, chips),
    troubled.length > 0 && criterion,
    found,
    el(".search", icon("search"), search, el("kbd", "/")),
  );
  return { node, search, found, clear };
}
