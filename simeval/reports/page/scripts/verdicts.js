// What the criteria made of a trial. Choosing a verdict or a finding lights up the steps that it cites.

import { markedDifferences } from "./diff.js";
import { button, el, facts, folded } from "./dom.js";
import { STATUS_WORDS, breakable, counted, figure, isTrouble, shortName, statusMark } from "./format.js";
import { verdictReview } from "./reviews.js";

const MOST_MET_SHOWN = 3;

/** `light(steps, status)` is called with what was chosen. */
export function verdictPanel(run, trial, light) {
  const order = Object.keys(STATUS_WORDS);
  const decisive = trial.verdicts.filter((verdict) => order.includes(verdict.status));
  decisive.sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  const measures = trial.verdicts.filter((verdict) => verdict.status === "informational");
  const skipped = trial.verdicts.filter((verdict) => verdict.status === "not_applicable");

  /** A button that stays pressed while its findings' steps are lit. */
  function chooser(selector, label, findings, status) {
    const cited = findings.flatMap((each) => citedSteps(each, trial));
    const control = button(selector, label, choose, { "aria-pressed": false, "data-status": status });
    function choose() {
      const wasChosen = control.getAttribute("aria-pressed") === "true";
      panel.querySelector('.chooser[aria-pressed="true"]')?.setAttribute("aria-pressed", false);
      control.setAttribute("aria-pressed", !wasChosen);
      light(wasChosen ? [] : cited, status);
    }
    return control;
  }

  function findingItem(verdict, finding, index) {
    const status = findingStatus(finding);
    const title = [finding.subject, finding.turn && `turn ${finding.turn}`].filter(Boolean).join(", ");
    const partial = finding.score != null && finding.score !== 0 && finding.score !== 1;
    const label = [
      title && el(".finding-title", statusMark(status), el("b", breakable(title)), partial && figure(finding.score)),
      finding.statement && el("q", finding.statement),
      finding.reason && el("p", finding.reason),
      comparison(finding),
      el(".evidence", votes(finding), citation(finding)),
    ];
    const review = verdictReview(run, { trial: trial.key, criterion: verdict.name, finding: index }, finding.passes);
    return el("li.finding", chooser(".chooser", label, [finding], status), review);
  }

  function verdictCard(verdict) {
    const telling = verdict.findings.filter((each) => each.passes !== true);
    const name = el("b", breakable(verdict.name));
    const label = [statusMark(verdict.status), name, el("span.against", againstThreshold(verdict))];
    const met = verdict.findings.filter((each) => each.passes === true);
    const list = (findings) =>
      el(
        "ul",
        findings.map((each) => findingItem(verdict, each, verdict.findings.indexOf(each))),
      );
    const about = { trial: trial.key, criterion: verdict.name, finding: null };
    return el(
      "section.verdict",
      { "data-status": verdict.status },
      chooser(".chooser.verdict-title", label, telling.length ? telling : verdict.findings, verdict.status),
      verdict.note && el("p.verdict-note", verdict.note),
      list(telling),
      met.length > MOST_MET_SHOWN
        ? folded(`${met.length} ${telling.length ? "more " : ""}were met`, () => list(met))
        : list(met),
      !verdict.findings.length && verdictReview(run, about, verdict.passes),
    );
  }

  const panel = el(
    ".verdicts",
    decisive.map(verdictCard),
    !decisive.length && el("p.quiet", whyNoVerdicts(trial)),
    measures.length > 0 &&
      facts(
        ".measures",
        measures.map((each) => [shortName(each.name), figure(each.score)]),
      ),
    skipped.map((verdict) => el("p.skipped", el("b", breakable(verdict.name)), ` does not apply: it ${verdict.note}.`)),
  );
  const chooseFirstTrouble = () => isTrouble(decisive[0]?.status) && panel.querySelector(".finding .chooser")?.click();
  return { node: panel, chooseFirstTrouble };
}

export function againstThreshold({ score, threshold, lower_is_better }) {
  const limit = threshold != null && el("span.quiet", ` ${lower_is_better ? "limit" : "needs"} ${figure(threshold)}`);
  return [figure(score), limit];
}

function findingStatus({ passes, score }) {
  return score == null ? "error" : passes === false ? "failed" : "passed";
}

function citedSteps(finding, trial) {
  if (finding.steps.length || !finding.turn) return finding.steps;
  return trial.steps.filter((step) => step.turn === finding.turn).map((step) => step.number);
}

function citation({ steps, turn }) {
  if (!steps.length) return el("span", turn ? `About turn ${turn}` : "Cites no step");
  return el("span", steps.length > 8 ? `Cites ${counted(steps.length, "step")}` : `Cites ${steps.join(", ")}`);
}

function votes(finding) {
  if (!finding.votes.length) return null;
  const dots = finding.votes.map((yes) => el("i", { "data-status": yes ? "passed" : "failed" }));
  const yes = finding.votes.filter(Boolean).length;
  return el("span.votes", el("span.dots", dots), `${yes} yes, ${finding.votes.length - yes} no`);
}

function comparison({ expected, actual }) {
  if (expected == null && actual == null) return null;
  if (expected === actual) return facts(".compared.code", [["As expected", actual || "(nothing)"]]);
  const [wanted, got] = markedDifferences(expected ?? "", actual ?? "");
  return facts(".compared.code", [
    ["Expected", expected ? wanted : "(nothing)"],
    ["Actual", actual ? got : "(nothing)"],
  ]);
}

function whyNoVerdicts(trial) {
  return trial.status === "unscored"
    ? "This trial was not scored."
    : "The conversation broke off, so it was not scored.";
}
