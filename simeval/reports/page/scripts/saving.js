import { command, el, field, fill, form, showDialog } from "./dom.js";
import { api } from "./source.js";

/** Ask for a name and an evalset, and post them to `path` with `about`. */
export function askToSave(title, explanation, path, { name, file, ...about }, onSaved) {
  const input = (key, value) => el("input", { name: key, value, required: true, spellcheck: "false" });
  async function save(values) {
    const saved = await api(path, { ...about, ...values });
    fill(body, el("p", { role: "status" }, `Saved ${saved.name} in ${saved.file}. To run it:`), command(saved.command));
    body.querySelector("button").focus();
    onSaved?.();
  }
  const fields = [
    el("p.quiet", explanation),
    field("Case id", input("name", name)),
    field("Evalset", input("file", file), "It is made if it doesn't exist."),
    el(".actions", el("button.button.primary", "Save")),
  ];
  const body = el(".stack", form(".stack", save, fields));
  showDialog(title, body);
}
