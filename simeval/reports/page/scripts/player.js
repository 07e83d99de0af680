// Plays a call, or one step of it.

import { el, fill, icon, iconButton } from "./dom.js";
import { clockTime, counted, duration } from "./format.js";
import { loadAudio } from "./source.js";
import { spokenSteps, timeline } from "./timeline.js";

const WAVE_RATE = 8000;
const NOTICEABLE_SECONDS = 0.05;

/** Null for a typed conversation. `sounding` is told which steps can be heard, as that changes. */
export function callPlayer(run, trial, sounding) {
  const steps = spokenSteps(trial);
  if (!steps.length && !trial.call_audio) return null;
  const seconds = Math.max(1, ...steps.map((step) => step.speech.end));
  const audio = el("audio", { onplay: follow, onpause: follow, onseeked: follow });
  const lanes = timeline(trial, seconds, playStep);
  const toggleButton = iconButton("play", "Play or pause", toggle);
  const time = el("span.time");
  const problem = el("p.problem", { role: "status" });
  const onseek = () => ((stopAt = Infinity), (audio.currentTime = seek.value));
  const seek = el("input", {
    type: "range",
    max: seconds,
    step: 0.1,
    value: 0,
    "aria-label": "Position",
    oninput: onseek,
  });
  const speed = el(
    "select",
    { "aria-label": "Speed", onchange: () => (audio.playbackRate = audio.defaultPlaybackRate = speed.value) },
    [1, 1.5, 2].map((rate) => el("option", { value: rate }, `${rate}×`)),
  );
  let [offset, stopAt, frame] = [0, Infinity, 0];

  async function load(file) {
    try {
      const blob = await loadAudio(run, file);
      URL.revokeObjectURL(audio.src);
      audio.src = URL.createObjectURL(blob);
      return blob;
    } catch (error) {
      problem.textContent = `No sound. ${error.message}`;
      return null;
    }
  }

  async function loadCall() {
    const blob = trial.call_audio && (await load(trial.call_audio));
    toggleButton.disabled = seek.disabled = !blob;
    if (!blob) return false;
    new OfflineAudioContext(2, 1, WAVE_RATE).decodeAudioData(await blob.arrayBuffer()).then(lanes.drawWaves, () => {
      problem.textContent = "No sound. The recording can't be read.";
    });
    return true;
  }

  function start() {
    audio.play().catch((error) => error.name === "AbortError" || (problem.textContent = error.message));
  }

  async function playStep({ speech }) {
    if (await callLoaded) [audio.currentTime, stopAt] = [speech.start, speech.end];
    else if (!trial.call_audio && speech.audio && (await load(speech.audio))) offset = speech.start;
    else return;
    start();
  }

  function toggle() {
    stopAt = Infinity;
    if (!audio.paused) audio.pause();
    else if (audio.src) start();
  }

  function follow() {
    const now = offset + audio.currentTime;
    if (now >= stopAt) audio.pause();
    if (toggleButton.dataset.paused !== String(audio.paused)) fill(toggleButton, icon(audio.paused ? "play" : "pause"));
    toggleButton.dataset.paused = audio.paused;
    time.textContent = `${clockTime(Math.min(now, seconds))} / ${clockTime(seconds)}`;
    seek.value = now;
    lanes.moveTo(now);
    const heard = steps.filter(({ speech }) => !audio.paused && speech.start <= now && now < speech.end);
    sounding(heard.map((step) => step.number));
    cancelAnimationFrame(frame);
    if (!audio.paused) frame = requestAnimationFrame(follow);
  }

  function close() {
    audio.pause();
    URL.revokeObjectURL(audio.src);
  }

  const callLoaded = loadCall();
  time.textContent = `0:00 / ${clockTime(seconds)}`;
  const controls = el(".controls", toggleButton, time, seek, speed);
  const node = el(
    "section.card.player",
    { "aria-label": "The call" },
    controls,
    lanes.node,
    timing(trial),
    problem,
    audio,
  );
  return { node, playStep, toggle, close };
}

function timing(trial) {
  if (!trial.paced) return el("p.timing", "Speech was not sent in real time, so latencies are not shown.");
  const waits = trial.waits.map(({ start, end }) => end - start);
  const mean = waits.reduce((sum, wait) => sum + wait, 0) / waits.length;
  const bargeIns = spokenSteps(trial).filter((step) => step.speech.barge_in).length;
  const latency =
    waits.length > 0 && `Latency ${duration(mean)} on average, ${duration(Math.max(...waits))} at worst · `;
  const heldUp = Math.max(0, ...trial.waits.map((wait) => wait.held_up));
  const excuse = heldUp >= NOTICEABLE_SECONDS && ` · The harness held up replies by up to ${duration(heldUp)}`;
  return el("p.timing", latency, counted(bargeIns, "barge-in"), excuse);
}
