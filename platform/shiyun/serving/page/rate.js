// A rater's work. The page moves on only once the server has stored the answer.
import { call, make, problem } from "./parts.js";
import { both, say } from "./words.js";

const link = location.pathname.replace(/\/$/, "");

export async function startRating(section) {
  section.hidden = false;
  try {
    const work = await (await call(`${link}/work`)).json();
    show(section, work, nextOpen(work, 0));
  } catch (error) {
    section.append(problem(error));
  }
}

function nextOpen({ questions }, from) {
  const open = questions.flatMap((question, place) => (question.answer ? [] : [place]));
  return open.find((place) => place >= from) ?? open[0];
}

function show(section, work, place) {
  const go = (to) => show(section, work, to);
  const answered = work.questions.filter((question) => question.answer).length;
  const count = `${place === undefined ? answered : place + 1} / ${work.questions.length}`;
  const heading = make("h2", { tabIndex: -1 }, count, make("small", {}, work.rater));
  const steps = work.questions.map((question, to) => {
    const properties = { type: "button", ariaCurrent: to === place, onclick: () => go(to) };
    return make(question.answer ? "button.done" : "button", properties, String(to + 1));
  });
  section.replaceChildren(
    heading,
    make("progress", { value: answered, max: work.questions.length }),
    place === undefined ? make("p.thanks", {}, say("thanks")) : questionForm(work, place, go),
    make("nav.steps", {}, make("small", {}, say("steps")), steps),
  );
  heading.focus();
}

function questionForm(work, place, go) {
  const { design, note } = work;
  const question = work.questions[place];
  const { prompt, theme, poems, answer } = question;
  const sheets = poems.map((poem, side) =>
    make(
      "article.sheet",
      {},
      poems.length > 1 && make("h3", {}, say("ab"[side])),
      make("p.poem", { lang: "zh-Hans" }, poem),
    ),
  );
  const choices = design.choices.map((choice) => [choice, say(choice)]);
  const form = make(
    "form",
    {},
    make("p.guidelines", {}, both(design.guidelines), note && make("span.note", {}, note)),
    (prompt || theme) && make("p.source", {}, theme && make("b", {}, theme), prompt),
    make("div.sheets", {}, sheets),
    choices.length > 0 && radios("choice", [say(design.name)], choices, answer?.choice),
    design.aspects.map(({ name, title, question, scale }) => {
      const points = scale.map((words, n) => [n + 1, [make("b", {}, `${n + 1}`), both(words)]]);
      const legend = [both(title), make("small", {}, both(question))];
      return radios(name, legend, points, answer?.ratings[name]);
    }),
    design.name === "turing" &&
      make(
        "label.knew",
        {},
        make("input", { type: "checkbox", name: "knew", checked: answer?.knew }),
        say("knew"),
      ),
    make(
      "label",
      {},
      say("comment"),
      make("input", { name: "comment", maxLength: 2000, value: answer?.comment ?? "" }),
    ),
    make("div.actions", {}, make("button.primary", {}, say("save"))),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = true;
    form.querySelector(".problem")?.remove();
    const { choice, knew, comment, ...rated } = Object.fromEntries(new FormData(form));
    const ratings = Object.fromEntries(Object.entries(rated).map(([name, n]) => [name, Number(n)]));
    const given = { choice, knew: Boolean(knew), comment, ratings };
    try {
      await call(`${link}/answers/${place}`, "PUT", given);
      question.answer = given;
      go(nextOpen(work, place + 1));
    } catch (error) {
      form.append(problem(error));
      form.ariaBusy = false;
    }
  };
  return form;
}

function radios(name, legend, options, chosen) {
  const labels = options.map(([value, text]) => {
    const input = make("input", {
      type: "radio",
      name,
      value,
      required: true,
      checked: value === chosen,
    });
    return make("label", {}, input, make("span", {}, text));
  });
  return make("fieldset", {}, make("legend", {}, legend), make("div.scale", {}, labels));
}
