import { el, icon } from "./dom.js";

/** In the order of what most needs a look. */
export const STATUS_WORDS = { failed: "failed", error: "undecided", unscored: "unscored", passed: "passed" };

export function statusMark(status) {
  const label = STATUS_WORDS[status] ?? status;
  return el("span.mark", { "data-status": status, role: "img", "aria-label": label, title: label }, icon(status));
}

export function badge(text, tone, title) {
  return el("span.badge", { "data-tone": tone, title }, text);
}

export function statusBar(counts) {
  const shares = Object.keys(STATUS_WORDS).filter((status) => counts[status]);
  const label = shares.map((status) => `${counts[status]} ${STATUS_WORDS[status]}`).join(", ");
  const parts = shares.map((status) => el("span", { "data-status": status, style: { "flex-grow": counts[status] } }));
  return el(".status-bar", { role: "img", "aria-label": label, title: label }, parts);
}

export function worstStatus(statuses) {
  return Object.keys(STATUS_WORDS).find((status) => statuses.includes(status));
}

export function isTrouble(status) {
  return status === "failed" || status === "error";
}

const WHOLE_NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export function whole(value) {
  return WHOLE_NUMBERS.format(value);
}

export function figure(value) {
  if (value == null) return "–";
  return Math.abs(value) >= 100 ? whole(value) : value.toFixed(2);
}

export function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

export function clockTime(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

export function dateTime(iso) {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function spaced(name) {
  return name.replaceAll("_", " ");
}

/** A name in snake case that may wrap after its underscores. */
export function breakable(name) {
  return name.split(/(?<=_)/).map((piece) => [piece, el("wbr")]);
}

/** For a narrow column: without the words that many of ADK's criteria share. */
export function shortName(criterion) {
  return spaced(criterion.replace(/^rubric_based_|_v1$|(_avg)?_score$/g, "")) || criterion;
}

export function tally(values) {
  const counts = Object.create(null);
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}
