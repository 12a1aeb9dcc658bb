// The list of errors. The address holds the filters, as in #errors?gold=NN, and the form and the list follow it.
// page_data.py packs the data, and wrong_words.py says what its rows are.

const PAGE = 25;
const SEPARATOR = "\t";
const CHOSEN_FROM_A_LIST = ["comparison", "system"];
const form = document.getElementById("filters");

async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  data.sentences = data.sentences.map((sentence) => sentence.split(SEPARATOR));
  for (const table of data.tables) {
    for (const [name, steps] of Object.entries(table.steps)) {
      for (let row = 1; row < steps.length; row++) steps[row] += steps[row - 1];
      table[name] = steps;
    }
    table.fields.word = coded(table.position.map((position, row) => data.sentences[table.sentence[row]][position]));
  }
  // Only a sample has totals.
  data.totals &&= new Map(Object.entries(data.totals).map(([link, total]) => [addressOf(filtersOf(link)), total]));
  return data;
}

// A field has each value once, so a filter tests it once.
function coded(strings) {
  const codeOf = new Map();
  const codes = strings.map((value) => codeOf.get(value) ?? codeOf.set(value, codeOf.size).size - 1);
  return { values: [...codeOf.keys()], codes };
}

// Filters and addresses

function filtersOf(address) {
  const query = new URLSearchParams(address.startsWith("#errors?") ? address.slice("#errors?".length) : "");
  return [...form.querySelectorAll("[name]")]
    .map(({ name }) => [name, query.get(name)?.trim()])
    .filter(([, value]) => value);
}

function addressOf(filters) {
  return filters.length ? `#errors?${new URLSearchParams(filters)}` : "#errors";
}

// Searching

const [NO_MATCH, PART, WHOLE] = [0, 1, 2];

// Capitals also unite σ and ς, ß and ss, and the Turkish i's. Few people type the vowel signs of Hebrew or Arabic.
function caseless(text) {
  return text.toUpperCase().normalize().replaceAll("İ", "I").replace(/(?=\p{Mn})[\u0591-\u0670]/gu, "");
}

// How well each value of a field matches. A phone's keyboard may curl the quotes.
function grades(field, name, wanted) {
  const exact = CHOSEN_FROM_A_LIST.includes(name) ? wanted : wanted.match(/^["“„](.*)["”“]$/s)?.[1];
  const has = (value, part) => value.includes(part) && value.split(SEPARATOR).includes(part);
  if (exact !== undefined) {
    return field.values.map((value) => (has(value, exact) || has(value, exact.normalize()) ? WHOLE : NO_MATCH));
  }
  const terms = caseless(wanted).split(/\s+/);
  field.caseless ??= field.values.map(caseless);
  return field.caseless.map((value) => {
    if (!terms.every((term) => value.includes(term))) return NO_MATCH;
    return terms.every((term) => has(value, term)) ? WHOLE : PART;
  });
}

// The matching words, each as its table and one of its rows. Whole matches come before matches of a part.
function search(data, filters) {
  const { comparison, ...wanted } = Object.fromEntries(filters);
  const [wholes, parts] = [[], []];
  for (const table of data.tables) {
    const { fields, item } = table;
    if ((comparison && comparison !== table.id) || Object.keys(wanted).some((name) => !fields[name])) continue;
    const gradeOfRow = new Uint8Array(item.length).fill(WHOLE);
    for (const [name, value] of Object.entries(wanted)) {
      const [gradeOf, { codes }] = [grades(fields[name], name, value), fields[name]];
      for (let row = 0; row < codes.length; row++) gradeOfRow[row] = Math.min(gradeOfRow[row], gradeOf[codes[row]]);
    }
    let lastFound = -1;
    gradeOfRow.forEach((grade, row) => {
      if (grade === NO_MATCH || item[row] === lastFound) return;
      lastFound = item[row];
      (grade === WHOLE ? wholes : parts).push({ table, row });
    });
  }
  return wholes.concat(parts);
}

// Showing

// Corpus text only ever becomes a text node.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function quotation(words, position, reach) {
  const [start, end] = [Math.max(0, position - reach), position + reach + 1];
  const before = (start > 0 ? "… " : "") + words.slice(start, position).join(" ");
  const after = words.slice(position + 1, end).join(" ") + (end < words.length ? " …" : "");
  const node = element("p", "sentence", `${before} `, element("mark", "", words[position]), ` ${after}`);
  // Most of the letters decide, since an Arabic sentence may well begin with a Latin name.
  const count = (letters) => node.textContent.match(letters)?.length ?? 0;
  node.dir = 2 * count(/[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/g) > count(/[\p{L}\p{M}]/gu) ? "rtl" : "auto";
  return node;
}

// A tag or lemma. Of a joint tag, only the parts that one of the others lacks are bold.
function annotation(label, value, others, isJoint) {
  const partsOf = (tag) => (isJoint ? tag.split(/([ |])/) : [tag]);
  const differs = (part) => /[^ |]/.test(part) && others.some((other) => !partsOf(other).includes(part));
  const parts = partsOf(value).flatMap((part) => [differs(part) ? element("b", "", part) : part, element("wbr", "")]);
  return element("p", "value", element("span", "label", `${label} `), element("bdi", "", ...parts));
}

function listItem(data, { table, row }) {
  const text = (name, row) => table.fields[name].values[table.fields[name].codes[row]].split(SEPARATOR)[0];
  const { item } = table;
  const rows = [];
  for (let other = item.indexOf(item[row]); item[other] === item[row]; other++) rows.push(other);
  const [gold, answers] = [text("gold", row), rows.map((other) => text("predicted", other))];
  const isJoint = "difference" in table.fields;
  const lines = [annotation("gold", gold, answers, isJoint)];
  for (const [index, answer] of answers.entries()) {
    lines.push(annotation("predicted", answer, [gold], isJoint));
    lines.at(-1).append(element("span", "by", ` by ${text("system", rows[index])}`));
  }
  const fold = table.folds > 1 ? `, fold ${table.fold[row]}` : "";
  return element(
    "li",
    "",
    quotation(data.sentences[table.sentence[row]], table.position[row], data.reach),
    ...lines,
    element("p", "file", `${table.name}${fold} · ${text("file", row)}:${table.line[row]}`),
  );
}

function summary(data, filters, found) {
  const number = (count) => count.toLocaleString("en");
  const words = (count) => `${number(count)} wrong ${count === 1 ? "word" : "words"}`;
  const total = data.totals ? data.totals.get(addressOf(filters)) : found;
  if (total === undefined) {
    const here = found ? `At least ${words(found)}` : "No example on this page, which does not mean that there is none";
    return `${here}. Search errors.csv for all.`;
  }
  if (found < total) return `${number(found)} of ${words(total)}. errors.csv has them all.`;
  return total ? `${words(total)}.` : "No error matches these filters.";
}

// Keeping the address, the form and the list in step

function start(data) {
  const [list, more] = [document.getElementById("error-list"), document.getElementById("more")];
  let found = [];

  function showUpTo(count) {
    list.append(...found.slice(list.children.length, count).map((word) => listItem(data, word)));
    more.hidden = found.length <= count;
    more.textContent = `Show more (${(found.length - count).toLocaleString("en")} left)`;
  }

  function showList() {
    const filters = filtersOf(location.hash);
    found = search(data, filters);
    list.replaceChildren();
    showUpTo(history.state?.shown ?? PAGE);
    document.getElementById("count").textContent = summary(data, filters, found.length);
  }

  // An entry of the history without a state is new. To the others, the browser itself scrolls back.
  function followAddress() {
    const wanted = new Map(filtersOf(location.hash));
    for (const field of form.querySelectorAll("[name]")) field.value = wanted.get(field.name) ?? "";
    showList();
    if (!history.state) {
      document.getElementById(location.hash.slice(1).split("?")[0])?.scrollIntoView();
      history.replaceState({}, "");
    }
  }

  // Typing on in one field is one step for Back.
  function followForm({ target }) {
    const address = addressOf(filtersOf(addressOf([...new FormData(form)])));
    if (address === addressOf(filtersOf(location.hash))) return;
    const isSameStep = target.matches("input") && history.state?.field === target.name;
    history[isSameStep ? "replaceState" : "pushState"]({ field: target.name }, "", address);
    showList();
  }

  for (const type of ["input", "change"]) form.addEventListener(type, followForm);
  form.addEventListener("reset", (event) => setTimeout(followForm, 0, event));
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => {
    history.replaceState({ ...history.state, shown: list.children.length + 4 * PAGE }, "");
    showUpTo(history.state.shown);
  });
  addEventListener("popstate", followAddress);
  document.addEventListener("click", ({ target }) => {
    // A link to the address that the page has already makes no new entry.
    const link = target.closest("a[href^='#errors?']");
    if (link?.hash === location.hash) document.getElementById("errors").scrollIntoView();
  });
  form.hidden = false;
  followAddress();
}

if (form) unpack(document.getElementById("error-data").textContent).then(start);
