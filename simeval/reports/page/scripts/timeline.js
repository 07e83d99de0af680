// A call in two lanes, the user's above the agent's, with the waits and barge-ins between them.

import { button, el } from "./dom.js";
import { clockTime, duration } from "./format.js";

const LEAST_PIXELS_A_SECOND = 12;
const WAVE_BARS = 1200;

export function spokenSteps(trial) {
  return trial.steps.filter((step) => step.speech);
}

export function timeline(trial, seconds, play) {
  const share = (time) => `${(time / seconds) * 100}%`;
  const placed = ({ start, end }) => ({ left: share(start), width: share(end - start) });
  const steps = spokenSteps(trial);
  const segment = (step) => {
    const label = `Step ${step.number}, ${step.kind} at ${clockTime(step.speech.start)}: ${step.text}`;
    const attributes = { "data-step": step.number, style: placed(step.speech), title: step.text, "aria-label": label };
    return button(step.speech.interrupted ? ".segment.cut" : ".segment", null, () => play(step), attributes);
  };
  const waves = [el("canvas", { width: WAVE_BARS, height: 80 }), el("canvas", { width: WAVE_BARS, height: 80 })];
  const lane = (kind, wave) =>
    el(
      ".lane",
      { "data-kind": kind },
      steps.filter((step) => step.kind === kind && !step.silent_for).map(segment),
      wave,
    );
  const waits = trial.waits.map((wait) => {
    const title = wait.held_up ? `Latency. Up to ${duration(wait.held_up)} of it is not the agent's.` : "Latency";
    return el(".wait", { style: placed(wait), title }, el("span", duration(wait.end - wait.start)));
  });
  const bargeIns = steps
    .filter((step) => step.speech.barge_in)
    .map((step) => el(".barge-in", { style: { left: share(step.speech.start) } }, el("span", "barge-in")));
  const tick = seconds > 30 ? 10 : 5;
  const ticks = Array.from({ length: Math.min(1000, Math.ceil(seconds / tick - 0.3)) }, (_, index) =>
    el("span", { style: { left: share(index * tick) } }, clockTime(index * tick)),
  );
  const playhead = el(".playhead");
  const track = el(".track", { style: { "min-width": `${seconds * LEAST_PIXELS_A_SECOND}px` } }, [
    lane("user", waves[0]),
    el(".between", waits),
    lane("agent", waves[1]),
    el(".ticks", ticks),
    bargeIns,
    playhead,
  ]);
  const scroller = el(".scrolls", track);

  return {
    node: el(".timeline", el(".lane-names", el("span", "User"), el("span", "Agent")), scroller),
    moveTo(time) {
      playhead.style.left = share(Math.min(time, seconds));
      const seen = playhead.offsetLeft - scroller.scrollLeft;
      if (seen < 0 || seen > scroller.clientWidth) scroller.scrollLeft = playhead.offsetLeft - 40;
    },
    drawWaves(sound) {
      if (sound.numberOfChannels !== 2) return;
      waves.forEach((wave, channel) => drawWave(wave, sound.getChannelData(channel), seconds * sound.sampleRate));
    },
  };
}

function drawWave(canvas, samples, samplesInWidth) {
  const pen = canvas.getContext("2d");
  const [step, middle] = [samplesInWidth / WAVE_BARS, canvas.height / 2];
  pen.fillStyle = getComputedStyle(canvas).color;
  for (let bar = 0; bar < WAVE_BARS; bar++) {
    const peak = samples.subarray(bar * step, (bar + 1) * step).reduce((most, each) => Math.max(most, each), 0);
    const reach = peak > 0.004 ? Math.sqrt(peak) * middle * 0.85 : 0;
    pen.fillRect(bar, middle - reach, 1, reach * 2);
  }
}
