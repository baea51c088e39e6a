// The quatrain tab.
import { call, copyButton, make, onSubmit, problem } from "./parts.js";
import { say } from "./words.js";

const EXAMPLES = [
  "我一个人登上高楼，看见长江向东流去，几只帆船消失在天边。从前的英雄都不在了，只有青山还和过去一样。",
  "山里住着一位老朋友，我沿着松林间的小路去看他。他采药还没有回来，门前只有白云和流水。",
  "秋天的傍晚，我独自站在江边，看着大雁向南飞去。落叶被风吹满了小路，远处传来寺院的钟声。",
];
const TONES = { 平: "level", 仄: "oblique", 中: "either" };

export function startWriting(panel) {
  let shown = 0;
  panel.querySelector(".example").onclick = () => {
    panel.querySelector("textarea").value = EXAMPLES[shown++ % EXAMPLES.length];
    panel.querySelector("form").requestSubmit();
  };
  onSubmit(panel, (sheet, fields, seed, signal) => write(sheet, fields, signal));
}

async function write(sheet, request, signal) {
  const reply = await call("/v1/quatrains", "POST", { ...request, explain: true }, signal);
  const written = await reply.json();
  const keep = { ...request.keep };
  const source = make("p.source", { lang: "zh-Hans" }, written.text);
  const rewrite = make("button.rewrite", { type: "button" }, say("rewrite"));
  rewrite.onclick = async () => {
    sheet.ariaBusy = true;
    sheet.querySelector(".problem")?.remove();
    const again = { ...request, model: written.model, keep, seed: (request.seed ?? 0) + 1 };
    await write(sheet, again, signal).catch((error) => sheet.append(problem(error)));
    sheet.ariaBusy = false;
    sheet.querySelector(".rewrite").focus();
  };
  const { lines, read_back } = written.explanation;
  const verse = lines.map((each, place) => verseLine(written, each, place + 1, keep, source));
  sheet.replaceChildren(
    make("ol.verse", { lang: "zh-Hans" }, verse),
    legend(written),
    source,
    make("details", {}, make("summary", {}, say("readBack")), make("p", {}, read_back)),
    make("ul.advice", {}, remarks(written)),
    make("footer", {}, make("span.model", {}, written.model), copyButton(written.poem), rewrite),
  );
}

function verseLine(written, { line, words }, number, keep, source) {
  const characters = [...line].map((character, place) =>
    make(`span.${TONES[written.tones[number - 1][place]]}`, {}, character),
  );
  characters.at(-1).classList.toggle("rhyme", written.rhyming_lines.includes(number));
  const button = make("button.line", { type: "button", ariaPressed: number in keep }, characters);
  button.onclick = () => {
    if (number in keep) delete keep[number];
    else keep[number] = line;
    button.ariaPressed = number in keep;
  };
  button.onpointerenter = button.onfocus = () => highlight(source, written.text, words);
  button.onpointerleave = button.onblur = () => highlight(source, written.text, []);
  return make("li", {}, button);
}

function highlight(source, text, words) {
  // Source words are Han characters, so none needs escaping.
  const longestFirst = words.toSorted((one, other) => other.length - one.length);
  const pieces = words.length ? text.split(new RegExp(`(${longestFirst.join("|")})`)) : [text];
  source.replaceChildren(...pieces.map((piece, n) => (n % 2 ? make("mark", {}, piece) : piece)));
}

function legend(written) {
  const tones = Object.values(TONES).map((tone) => make(`span.${tone}`, {}, say(tone)));
  const rhymes = written.rhymes.filter(Boolean).join(" ");
  return make(
    "p.legend",
    {},
    tones,
    make("span.rhymes", {}, rhymes),
    make("small", {}, say("hint")),
  );
}

function remarks({ advice, recalled_lines, faults }) {
  return [
    ...advice.map(({ kind, words }) => [say(kind), words.join(" ")]),
    ...recalled_lines.map((line) => [say("recalled"), line]),
    ...faults.map((fault) => [fault]),
  ].map((parts) => make("li", {}, parts));
}
