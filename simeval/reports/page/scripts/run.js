// One run: its cases, the order and filters over them, and their conversations as they are loaded.

import { STATUS_WORDS, isTrouble, tally } from "./format.js";
import { api, loadPart } from "./source.js";

const CHUNKS_KEPT = 8;
const CHUNKS_AT_ONCE = 4;

export class Run {
  #chunks = new Map();
  #reading = null;

  /** The share of conversations that search has read. */
  searched = 0;
  onSearched = () => {};
  /** Where the reader was, for the next screen to pick up. */
  lastOpened = null;
  listScroll = 0;

  constructor(index) {
    Object.assign(this, index);
    this.criteria = index.criteria.map((name, number) => ({ name, number, cases: 0, troubles: 0 }));
    this.cases.forEach((row, position) => {
      row.position = position;
      row.text = `${row.set}:${row.id}\n${row.why}`.toLowerCase();
      for (const [number, status, score] of row.cells) {
        const criterion = this.criteria[number];
        criterion.cases += 1;
        criterion.troubles += isTrouble(status);
        criterion.measured ||= score != null;
        criterion.gates ||= status !== "informational";
      }
    });
    this.counts = tally(this.cases.map((row) => row.status));
    this.hasSeveralSets = this.cases.some((row) => row.set !== this.cases[0].set);
    this.#noteReviews(index.reviews);
  }

  find(set, id) {
    return this.cases.find((row) => row.id === id && row.set === set);
  }

  /** The cases that a route's filters leave, in its order. */
  visible({ status, criterion, q, sort }) {
    const words = (q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) this.#reading ??= this.#readConversations();
    const missed = this.criteria.find((each) => each.name === criterion);
    const rows = this.cases.filter(
      (row) =>
        (!status || this.has(row, status)) &&
        (!missed || isTrouble(cellOf(row, missed)?.[1])) &&
        words.every((word) => row.text.includes(word)),
    );
    const rank = this.#ranking(sort);
    const ranks = new Map(rows.map((row) => [row, rank(row)]));
    return rows.sort((a, b) => ranks.get(a) - ranks.get(b) || 0);
  }

  /** Whether a case has a status, or is "flaky" or "reviewed". */
  has(row, trait) {
    if (trait === "reviewed") return this.reviewed.size > 0 && this.reviewed.has(JSON.stringify([row.set, row.id]));
    return trait === "flaky" ? row.flaky : row.status === trait;
  }

  async details(row) {
    const number = Math.floor(row.position / this.cases_per_chunk);
    const chunk = this.#chunks.get(number) ?? (await loadPart(this.id, `cases/${number}`));
    this.#chunks.set(number, chunk);
    if (this.#chunks.size > CHUNKS_KEPT) this.#chunks.delete(this.#chunks.keys().next().value);
    return { ...chunk.cases[row.position % this.cases_per_chunk], agents: chunk.agents };
  }

  reviewOf({ trial, kind, criterion, finding }) {
    const key = JSON.stringify(trial);
    return this.reviews.find(
      (each) =>
        each.kind === kind &&
        each.criterion === criterion &&
        each.finding === finding &&
        JSON.stringify(each.trial) === key,
    );
  }

  async addReview(review) {
    this.#noteReviews(await api(`runs/${encodeURIComponent(this.id)}/reviews`, review));
  }

  #noteReviews(reviews) {
    this.reviews = reviews;
    this.reviewed = new Set(reviews.map((review) => JSON.stringify(review.trial.slice(0, 2))));
  }

  /** `sort` is "file", or a criterion's name after "+" or "-". Without it, what needs a look comes first. */
  #ranking(sort) {
    if (sort === "file") return (row) => row.position;
    const by = this.criteria.find((each) => each.name === sort?.slice(1));
    const statuses = Object.keys(STATUS_WORDS);
    if (!by) return (row) => statuses.indexOf(row.status) * 2 - row.flaky;
    return (row) => {
      const score = cellOf(row, by)?.[2];
      return score == null ? Infinity : sort[0] === "-" ? -score : score;
    };
  }

  async #readConversations() {
    const count = Math.ceil(this.cases.length / this.cases_per_chunk);
    let [next, done] = [0, 0];
    const read = async () => {
      while (next < count) {
        const number = next++;
        const chunk = await loadPart(this.id, `cases/${number}`);
        chunk.cases.forEach((details, offset) => {
          this.cases[number * this.cases_per_chunk + offset].text += `\n${wordsIn(details)}`;
        });
        this.searched = ++done / count;
        this.onSearched();
      }
    };
    await Promise.all(Array.from({ length: CHUNKS_AT_ONCE }, read));
  }
}

/** [the criterion's number, status, score], or undefined where it doesn't apply. */
export function cellOf(row, criterion) {
  return row.cells.find(([number]) => number === criterion.number);
}

function wordsIn({ trials }) {
  const texts = trials.flatMap((trial) => [
    trial.stop_reason,
    trial.stop_detail,
    ...trial.steps.flatMap((step) => [step.text, step.speech?.heard, step.tool, step.args, step.result]),
    ...trial.verdicts.flatMap((verdict) => verdict.findings.filter((each) => !each.passes).map((each) => each.reason)),
  ]);
  return [...new Set(texts)].join("\n").toLowerCase();
}
