// A person's word on a verdict or a call. The viewer takes it, and a report only shows it.

import { button, el, facts, field, fill, form, toast } from "./dom.js";
import { badge, dateTime } from "./format.js";
import { SERVED } from "./source.js";

const RATED = { naturalness: "Naturalness", pace: "Pace", interruptions: "Interruptions" };
const LONGEST_NOTE = 10_000;

/** `passes` is what the run said, or null if it could not decide. */
export function verdictReview(run, subject, passes) {
  const about = { kind: "verdict", ...subject };
  let review = run.reviewOf(about);
  if (passes == null || !(SERVED || review)) return null;
  if (!SERVED) {
    const agrees = review.should_pass === passes;
    return el(
      ".review",
      badge(`A person ${agrees ? "agrees" : "disagrees"}`, agrees ? "accent" : "error"),
      review.note,
    );
  }

  // One after another, since leaving the note for a button saves twice.
  let saving = Promise.resolve();
  function save(answer) {
    saving = saving.then(async () => {
      try {
        await run.addReview({ ...about, should_pass: answer(), note: note.value });
        review = run.reviewOf(about);
        toast(review ? "Review saved." : "Review taken back.");
      } catch (error) {
        toast(`The review was not saved. ${error.message}`);
      }
      sync();
    });
  }
  const choice = (label, answer) =>
    button(".button.small", label, () => save(() => (review?.should_pass === answer ? null : answer)));
  const [agree, disagree] = [choice("Agree", passes), choice("Disagree", !passes)];
  const note = el("input", {
    placeholder: "Add a note",
    "aria-label": "A note on this verdict",
    maxlength: LONGEST_NOTE,
    value: review?.note,
    onchange: () => save(() => review?.should_pass ?? null),
  });
  function sync() {
    agree.setAttribute("aria-pressed", review?.should_pass === passes);
    disagree.setAttribute("aria-pressed", review?.should_pass === !passes);
    note.hidden = !review;
  }
  sync();
  return el(".review", { role: "group", "aria-label": "Your review" }, agree, disagree, note);
}

export function callReview(run, trial) {
  const about = { kind: "call", trial: trial.key };
  if (!SERVED && !run.reviewOf(about)) return null;
  const card = el("section.card.sign-off");

  async function save(values) {
    const ratings = Object.keys(RATED).map((name) => [name, Number(values[name]) || null]);
    const approved = JSON.parse(values.approved);
    await run.addReview({ ...about, ...Object.fromEntries(ratings), note: values.note, approved });
    toast(approved == null ? "Review taken back." : "Review saved.");
    draw();
    card.querySelector("button").focus();
  }

  function draw() {
    const review = run.reviewOf(about);
    const outcome = review && [
      badge(review.approved ? "signed off" : "needs work", review.approved ? "passed" : "failed"),
      el("span.quiet", dateTime(review.at)),
    ];
    const title = el(".card-title", el("h2", "How did it sound?"), outcome);
    fill(card, title, SERVED ? signOffForm(review, save) : signOffFacts(review));
  }
  draw();
  return card;
}

function signOffForm(review, save) {
  const rating = (name, label) => {
    const radio = (value) => el("input", { type: "radio", name, value, checked: review?.[name] === value });
    const scale = el(
      ".scale",
      [1, 2, 3, 4, 5].map((value) => el("label", radio(value), el("span", value))),
    );
    return el(".rating", { role: "radiogroup", "aria-label": label }, el("span", label), scale);
  };
  const answer = (selector, label, value) => el(`button.button${selector}`, { name: "approved", value }, label);
  return form(
    ".stack",
    save,
    Object.entries(RATED).map((entry) => rating(...entry)),
    el("small.quiet", "1 is poor and 5 is good."),
    field("Note", el("textarea", { name: "note", rows: 2, maxlength: LONGEST_NOTE }, review?.note)),
    el(
      ".actions",
      answer(".primary", "Sign off", "true"),
      answer("", "Needs work", "false"),
      review && answer("", "Take back", "null"),
    ),
  );
}

function signOffFacts(review) {
  const ratings = Object.entries(RATED).map(([name, label]) => [label, review[name] && `${review[name]} of 5`]);
  return facts(".pairs", [...ratings, ["Note", review.note]]);
}
