"use strict";
const errors = JSON.parse(document.getElementById("error-data").textContent);
const form = document.getElementById("filters");
const more = document.getElementById("more");
const PAGE = 50;
let shown = PAGE;

// Corpus text only ever becomes a text node.
function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

// A joint tag also matches by any one of its parts, such as NN or Case=Nom.
function matches(wanted, value, comparison) {
  return !wanted || wanted === value || (!comparison.endsWith("lemma") && value.split(/[ |]/).includes(wanted));
}

function item([comparison, source, [before, word, after], gold, answers]) {
  const sentence = element("p", before + " ", element("mark", word), " " + after);
  sentence.dir = "auto";
  const values = element("p", "gold ", element("b", element("bdi", gold)));
  for (const [answer, systems] of Object.entries(answers)) {
    values.append(`; ${systems.join(", ")} `, element("b", element("bdi", answer)));
  }
  const name = [...form.elements.comparison.options].find((option) => option.value === comparison).text;
  const caption = element("p", `${name} · ${source}`);
  caption.className = "file";
  return element("li", sentence, values, caption);
}

function show(count) {
  const wanted = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.normalize()]));
  const found = errors.filter(
    ([comparison, , [, word], gold, answers]) =>
      (!wanted.comparison || wanted.comparison === comparison) &&
      (!wanted.word || wanted.word === word) &&
      matches(wanted.gold, gold, comparison) &&
      Object.entries(answers).some(
        ([answer, systems]) =>
          matches(wanted.predicted, answer, comparison) && (!wanted.system || systems.includes(wanted.system)),
      ),
  );
  shown = count;
  document.getElementById("error-list").replaceChildren(...found.slice(0, shown).map(item));
  document.getElementById("count").textContent = `Matching examples: ${found.length.toLocaleString("en")}`;
  more.hidden = found.length <= shown;
}

form.hidden = false;
for (const event of ["input", "change"]) form.addEventListener(event, () => show(PAGE));
form.addEventListener("reset", () => setTimeout(() => show(PAGE)));
form.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => show(shown + 4 * PAGE));
document.addEventListener("click", (event) => {
  const filter = event.target.closest("a[data-filter]")?.dataset.filter;
  if (filter) {
    const wanted = JSON.parse(filter);
    for (const field of form.querySelectorAll("[name]")) field.value = wanted[field.name] ?? "";
    show(PAGE);
  }
});
show(PAGE);
