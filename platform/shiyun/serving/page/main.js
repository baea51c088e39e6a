// One page: the studio at /, and a rater's work at their link.
import { startComposing } from "./compose.js";
import { call } from "./parts.js";
import { startRating } from "./rate.js";
import { switchLanguage, translate } from "./words.js";
import { startWriting } from "./write.js";

document.querySelector("#language").onclick = switchLanguage;
translate();

if (location.pathname.startsWith("/rate/")) {
  startRating(document.querySelector("#rate"));
} else {
  const [write, compose] = document.querySelectorAll("[role=tabpanel]");
  startWriting(write);
  startComposing(compose);
  startTabs();
  call("/v1/models")
    .then((reply) => reply.json())
    .then((models) => {
      offer(write, models, "quatrain");
      offer(compose, models, "style");
    });
}

function offer(panel, models, task) {
  for (const select of panel.querySelectorAll("[name=model], [name=rival]")) {
    for (const { model, champion } of models.filter((each) => each.task === task)) {
      select.add(new Option(champion ? `${model} ★` : model, model));
    }
  }
}

function startTabs() {
  const tabs = [...document.querySelectorAll("[role=tab]")];
  const open = (chosen) => {
    for (const tab of tabs) {
      tab.ariaSelected = tab === chosen;
      tab.tabIndex = tab === chosen ? 0 : -1;
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  };
  tabs.forEach((tab, place) => {
    tab.onclick = () => open(tab);
    tab.onkeydown = ({ key }) => {
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      open(tabs[1 - place]);
      tabs[1 - place].focus();
    };
  });
  tabs[0].parentElement.hidden = false;
  open(tabs[0]);
}
