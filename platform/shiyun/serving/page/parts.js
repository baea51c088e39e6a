// What the tabs share. Every string goes in as a text node, so none can become markup.
import { say } from "./words.js";

/** make("p.note", {hidden: true}, "text", child) */
export function make(shape, properties = {}, ...children) {
  const [tag, ...classes] = shape.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Fetch, and throw the server's own message if it says no. */
export async function call(url, method = "GET", body = undefined, signal = undefined) {
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body) });
  if (reply.ok) return reply;
  throw new Error((await reply.json().catch(() => null))?.detail ?? `HTTP ${reply.status}`);
}

export function problem(error) {
  return make(
    "p.problem",
    { role: "alert" },
    error instanceof TypeError ? say("away") : error.message,
  );
}

export function copyButton(text) {
  const button = make("button.quiet", { type: "button" }, say("copy"));
  button.onclick = async () => {
    // The clipboard API is missing on plain HTTP from another machine.
    document.addEventListener(
      "copy",
      (event) => {
        event.clipboardData.setData("text/plain", text);
        event.preventDefault();
      },
      { once: true },
    );
    if (document.execCommand("copy")) button.replaceChildren(say("copied"));
  };
  return button;
}

/** On submit, give `fill` a fresh sheet for the chosen model, and one for any rival. */
export function onSubmit(panel, fill) {
  const form = panel.querySelector("form");
  let running = new AbortController();
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    running.abort();
    running = new AbortController();
    const { model, rival, ...fields } = Object.fromEntries(new FormData(form));
    const names = rival ? [model, rival] : [model];
    const sheets = names.map(() => make("article.sheet", { ariaBusy: true }));
    panel.querySelector(".sheets").replaceChildren(...sheets);
    sheets[0].scrollIntoView({ block: "nearest" });
    // Two versions get one seed, so that they differ by model and not by luck.
    const seed = Math.floor(Math.random() * 1e9);
    sheets.forEach((sheet, place) =>
      fill(sheet, { ...fields, model: names[place] || null }, seed, running.signal)
        .catch((error) => sheet.append(problem(error)))
        .finally(() => (sheet.ariaBusy = false)),
    );
  };
}
