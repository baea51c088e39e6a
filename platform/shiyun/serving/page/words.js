// Everything that the page says, in Chinese and in English.
const WORDS = {
  motto: ["白话入诗", "Shiyun"],
  otherLanguage: ["English", "中文"],
  writeTab: ["绝句", "Quatrain"],
  composeTab: ["新诗", "Free verse"],
  yourText: ["一段白话", "A paragraph of Chinese"],
  yourPrompt: ["题目，或开头几行", "A subject, or the opening lines"],
  form: ["体裁", "Form"],
  qijue: ["七言绝句", "Seven a line"],
  wujue: ["五言绝句", "Five a line"],
  rhymeBook: ["韵书", "Rhyme book"],
  pingshui: ["平水韵", "Pingshui"],
  xinyun: ["中华新韵", "Modern Mandarin"],
  theme: ["题材", "Theme"],
  any: ["不限", "Any"],
  model: ["模型", "Model"],
  champion: ["当前最佳", "The champion"],
  beside: ["并排比较", "Set beside"],
  nothing: ["不比较", "Nothing"],
  write: ["成诗", "Write"],
  compose: ["作诗", "Compose"],
  example: ["试一个例子", "Try an example"],
  writeBlank: ["纸已铺好", "The page is ready"],
  composeBlank: ["墨已研好", "The ink is ready"],
  level: ["平", "level"],
  oblique: ["仄", "oblique"],
  either: ["可平可仄", "either"],
  hint: [
    "指向一句，可见出处；点击一句，将它留下。",
    "Point at a line for its source. Click to lock it.",
  ],
  readBack: ["模型回译", "Read back by the model"],
  rewrite: ["重写其余", "Rewrite the rest"],
  copy: ["复制", "Copy"],
  copied: ["已复制", "Copied"],
  short: [
    "原文较短，诗中多有添补。六十字左右最好。",
    "The text is short, so much is invented. About 60 characters is best.",
  ],
  long: [
    "原文较长，诗中多有省略。六十字左右最好。",
    "The text is long, so much is left out. About 60 characters is best.",
  ],
  split: ["原文很长，已分作数首。", "The text is long, so it became several quatrains."],
  few_images: [
    "原文少有月、雨、柳、雁一类的古典意象。",
    "The text has few classical images, such as 月, 雨, 柳 or 雁.",
  ],
  abstract: [
    "写景比议论更易成诗。议论之词：",
    "A scene makes a better poem than these words of argument: ",
  ],
  unused_characters: ["未能用上：", "These could not be used: "],
  recalled: ["此句见于训练所用的古诗：", "This line is from the training corpus: "],
  cutOff: ["已到长度上限。", "It was stopped at the length limit."],
  recited: ["其中有连续十二字出自训练所用的诗。", "It repeats 12 characters of a training poem."],
  away: ["连不上服务器，请再试一次。", "The server did not answer. Try again."],
  a: ["甲", "A"],
  b: ["乙", "B"],
  tie: ["不相上下", "A tie"],
  pairwise: ["你更喜欢哪一首？", "Which do you prefer?"],
  turing: ["哪一首是人写的？", "Which is by a person?"],
  knew: ["我读过这首诗", "I knew this poem"],
  comment: ["想说的话（可不填）", "A comment, if you like"],
  save: ["保存并继续", "Save and go on"],
  steps: [
    "可随时离开，再用同一链接回来；点题号可修改。",
    "Stop when you like, and come back by the same link. Pick a number to change its answer.",
  ],
  thanks: ["全部答完，均已保存。多谢！", "All answered, and saved. Thank you."],
};

let english = (localStorage.language ?? navigator.language).slice(0, 2) !== "zh";

/** An element that follows the language. */
export function both({ zh, en }) {
  const element = document.createElement("span");
  Object.assign(element.dataset, { zh, en });
  element.textContent = english ? en : zh;
  return element;
}

export function say(key) {
  const [zh, en] = WORDS[key];
  return both({ zh, en });
}

export function translate() {
  document.documentElement.lang = english ? "en" : "zh-Hans";
  for (const element of document.querySelectorAll("[data-say], [data-zh]")) {
    const { say: key, zh, en } = element.dataset;
    element.textContent = (WORDS[key] ?? [zh, en])[Number(english)];
  }
}

export function switchLanguage() {
  english = !english;
  localStorage.language = english ? "en" : "zh";
  translate();
}
