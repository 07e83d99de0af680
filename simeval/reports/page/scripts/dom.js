// Elements are made here and nowhere else, and never from markup, so what users and agents wrote stays text.

const SVG = "http://www.w3.org/2000/svg";
const ICON_PATHS = {
  passed: "m5 12.5 4.5 4.5L19 7.5",
  failed: "M7 7l10 10M17 7 7 17",
  error: "M12 5.5v8M12 18v.5",
  unscored: "M7 12h10",
  search: "M10.5 17a6.5 6.5 0 1 0 0-13 6.5 6.5 0 0 0 0 13Zm5-1.5L20 20",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5Z",
  keys: "M3 6h18v12H3ZM7 10h.1M11 10h.1M15 10h2M7 14h10",
  copy: "M9 9h11v11H9ZM5 15H4V4h11v1",
  up: "m6 15 6-6 6 6",
  down: "m6 9 6 6 6-6",
  back: "m15 6-6 6 6 6",
  play: "M8 5v14l11-7Z",
  pause: "M8 5v14M16 5v14",
  voice: "M4 10v4M8 7v10M12 4v16M16 8v8M20 11v2",
  reviewed: "M12 12a4 4 0 1 0 0-8 4 4 0 0 0 0 8Zm-7 8c1-3 3.5-4.5 7-4.5s6 1.5 7 4.5",
  save: "M12 4v11m-5-4 5 5 5-5M5 20h14",
};

/** el("a.chip.wide", { href, onclick }, ...children). Attributes and children that are null or false are left out. */
export function el(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  const attributes = contents[0]?.constructor === Object ? contents.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((entry) => node.style.setProperty(...entry));
    else if (name.startsWith("aria-") ? value != null : isShown(value)) node.setAttribute(name, value);
  }
  return fill(node, contents);
}

export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (isShown(child) && child !== "") node.append(child);
  return node;
}

function isShown(value) {
  return value != null && value !== false;
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICON_PATHS[name] ?? ICON_PATHS.unscored);
  svg.append(path);
  return svg;
}

export function button(selector, label, onclick, attributes = {}) {
  return el(`button${selector}`, { type: "button", onclick, ...attributes }, label);
}

export function iconButton(name, label, onclick) {
  return button(".button.square", icon(name), onclick, { "aria-label": label, title: label });
}

export function field(label, control, hint) {
  return el("label.field", el("span", label), control, hint && el("small", hint));
}

/** A list of [term, value] pairs, without those that have no value. */
export function facts(selector, pairs) {
  const shown = pairs.filter(([, value]) => value);
  return el(
    `dl${selector}`,
    shown.map(([term, value]) => el("div", el("dt", term), el("dd", value))),
  );
}

/** A section that builds its body when first opened. */
export function folded(title, body) {
  const ontoggle = () => details.children.length === 1 && details.append(el(".folded-body", body()));
  const details = el("details.folded", { ontoggle }, el("summary", title));
  return details;
}

export function notice(title, ...body) {
  return el(".notice", el("h2", title), body);
}

let toastTimer;

export function toast(message) {
  const node = document.getElementById("toast");
  node.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.textContent = ""), 5000);
}

export function command(text) {
  const code = el("code", text);
  async function copy() {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied.");
    } catch {
      toast("The browser refused. The command is selected, for you to copy.");
    }
  }
  return el(".command", code, iconButton("copy", "Copy the command", copy));
}

export function showDialog(title, ...body) {
  const close = iconButton("failed", "Close", () => dialog.close());
  const attributes = { "aria-label": title, onclose: () => dialog.remove() };
  const dialog = el("dialog", attributes, el("h2", title), el(".dialog-body", body), close);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A form that shows what `submit` throws, and keeps what was typed. */
export function form(selector, submit, ...controls) {
  const problem = el("p.problem", { role: "alert" });
  let busy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    problem.textContent = "";
    try {
      await submit(Object.fromEntries(new FormData(node, event.submitter)));
    } catch (error) {
      problem.textContent = error.message;
    }
    busy = false;
  }
  const node = el(`form${selector}`, { onsubmit }, controls, problem);
  return node;
}
