// Where the data comes from: the page itself for a report, and the server under `simeval view`.

export const SERVED = document.body.dataset.source === "server";

const embeddedParts = new Map([...document.querySelectorAll("[data-part]")].map((node) => [node.dataset.part, node]));

export async function loadPart(runId, name) {
  if (SERVED) return api(`runs/${encodeURIComponent(runId)}/${name}`);
  return new Response(embedded(name).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

export async function loadAudio(run, file) {
  if (SERVED)
    return (await request(`runs/${encodeURIComponent(run.id)}/audio?${new URLSearchParams({ file })}`)).blob();
  if (!embeddedParts.has(`audio/${file}`)) throw new Error(run.audio_left_out[file]);
  return embedded(`audio/${file}`, "audio/mpeg");
}

/** A GET, or with a body a POST. */
export async function api(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(path, body && post)).json();
}

async function request(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The viewer is not answering. Is `simeval view` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function embedded(name, type) {
  const text = atob(embeddedParts.get(name).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Blob([bytes], { type });
}
