// Showing what playground/trying.py gives.
const LETTERS = { outputs: "O", references: "R", source: "S" };
const figure = (value) => (value === null ? "–" : Number(value.toPrecision(4)).toString());
const card = (title, ...children) => el("section", { className: "card" }, el("h2", {}, title), ...children);
const remark = (text) => el("p", { className: "soft" }, text);
const labelled = (label, ...text) => el("div", { className: "labelled" }, el("small", {}, label), el("div", { className: "text", dir: "auto" }, ...text));

/** A table with a row for each output. `cellsOf` gives the cells of one. */
function outputTable(outputs, headers, cellsOf) {
  const rows = outputs.map((text, n) => el("tr", {}, el("th", { scope: "row", title: text }, labelled(`O${n + 1}`, text)), ...cellsOf(n)));
  const head = el("tr", {}, el("td"), ...headers.map(([label, title]) => el("th", { scope: "col", title }, label)));
  return el("div", { className: "scroll" }, el("table", {}, el("thead", {}, head), el("tbody", {}, ...rows)));
}

function scoresCard({ texts, metrics, notes }) {
  const tiles = metrics.map(({ title, value, signature, meaning, higher_is_better }) => el("div", { title: signature },
    el("dt", {}, title), el("dd", {}, figure(value), el("small", {}, higher_is_better ? "" : "lower is more diverse")),
    el("dd", { className: "meaning" }, meaning)));
  const byOutput = metrics.filter(({ per_output }) => per_output);
  const cell = ({ is_labels, per_output }, n) => {
    if (!is_labels) return figure(per_output[n]);
    return per_output[n] === null ? "no answer" : `answer ${per_output[n] + 1}`;
  };
  const table = outputTable(texts.outputs, byOutput.map(({ title }) => [title, ""]), (n) => byOutput.map((metric) => el("td", {}, cell(metric, n))));
  return card("Scores", el("dl", { className: "tiles" }, ...tiles), byOutput.length ? table : "", ...notes.map(remark));
}

function matrixCard({ title, matrix: { against, cells, in_twos } }, texts) {
  const values = cells.flat().filter((value) => value !== null);
  const low = Math.min(...values), span = Math.max(...values) - low || 1;
  const headers = texts[against].map((text, n) => [LETTERS[against] + (against === "source" ? "" : n + 1), text]);
  const table = outputTable(texts.outputs, headers, (n) => cells[n].map((value) => {
    const cell = el("td", {}, value === null ? "" : figure(value));
    if (value !== null) cell.style.background = `rgba(31, 95, 191, ${0.04 + (0.36 * (value - low)) / span})`;
    return cell;
  }));
  table.classList.add("matrix");
  const others = { outputs: "another output", references: "a reference", source: "the source" }[against];
  const meaning = in_twos ? "Each cell is what those two outputs would score as a set of their own." : `Each cell is the similarity of an output to ${others}.`;
  return card(title, remark(`${meaning} Darker is higher.`), table);
}

function tokensCard({ title, tokens }) {
  const lines = tokens.flatMap((parts, n) => parts.map(([direction, own]) =>
    labelled(direction === "recall" ? `reference, given O${n + 1}` : `O${n + 1}`, ...colouredTokens(own))));
  return card(`${title}, token by token`, remark("Redder is less probable."), ...lines);
}

function resultNodes(result) {
  return [
    el("p", { className: "notice" }, "Out of date: these scores are for the texts and metrics as they were. Press Score for new ones."),
    scoresCard(result),
    ...result.metrics.flatMap((metric) => [
      metric.matrix ? matrixCard(metric, result.texts) : "",
      metric.tokens ? tokensCard(metric) : "",
    ]),
  ];
}
