// The style tab.
import { call, copyButton, make, onSubmit } from "./parts.js";
import { say } from "./words.js";

export function startComposing(panel) {
  const { model, theme } = panel.querySelector("form").elements;
  model.onchange = async () => {
    const query = model.value && `?model=${encodeURIComponent(model.value)}`;
    // With no model yet there are no themes. Composing then says what to do.
    const themes = await call(`/v1/themes${query}`).then(
      (reply) => reply.json(),
      () => ({}),
    );
    theme.length = 1;
    for (const [value, name] of Object.entries(themes)) {
      theme.add(new Option(name === value ? name : `${name} · ${value}`, value));
    }
  };
  model.onchange();
  onSubmit(panel, compose);
}

async function compose(sheet, fields, seed, signal) {
  const reply = await call("/v1/poems", "POST", { ...fields, seed, stream: true }, signal);
  const poem = make("p.poem", { lang: "zh-Hans" });
  sheet.append(poem);
  for await (const event of events(reply)) {
    if ("delta" in event) {
      poem.append(event.delta);
      continue;
    }
    const remarks = [!event.ended && "cutOff", event.recited && "recited"].filter(Boolean);
    sheet.append(
      make(
        "ul.advice",
        {},
        remarks.map((key) => make("li", {}, say(key))),
      ),
      make(
        "footer",
        {},
        make("span.model", {}, `${event.model} · #${seed}`),
        copyButton(event.poem),
      ),
    );
  }
}

async function* events(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const whole = (unread + chunk.value).split("\n\n");
    unread = whole.pop();
    yield* whole.map((event) => JSON.parse(event.slice("data: ".length)));
  }
}
