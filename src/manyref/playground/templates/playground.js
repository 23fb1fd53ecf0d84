const lines = (id) => $(id).value.split("\n").filter((line) => line.trim());
const figure = (value) => (value === null ? "absent" : Number(value.toPrecision(4)).toString());
const scrolling = (...rows) => el("div", { className: "scroll" }, el("table", {}, ...rows));

function matrix({ outputs, references, values }) {
  const labels = [...references.map((text, n) => [`R${n + 1}`, text]), ...outputs.map((text, n) => [`O${n + 1}`, text])];
  const low = Math.min(...values), span = Math.max(...values) - low || 1;
  const rows = outputs.map((text, row) => {
    const cells = values.slice(row * labels.length, (row + 1) * labels.length).map((value) => {
      const cell = el("td", {}, figure(value));
      cell.style.background = `rgba(31, 95, 191, ${(0.4 * (value - low)) / span})`;
      return cell;
    });
    return el("tr", {}, el("th", { className: "text", scope: "row" }, `O${row + 1} ${text}`), ...cells);
  });
  return scrolling(el("tr", {}, el("td"), ...labels.map(([label, title]) => el("th", { title, scope: "col" }, label))), ...rows);
}

function show({ scores, matrices, tokens, notes }) {
  const rows = Object.entries(scores).map(([name, score]) =>
    el("tr", { title: score.signature }, el("th", { scope: "row" }, name + (score.higher_is_better ? "" : " (lower is more diverse)")), el("td", {}, figure(score.value))));
  $("results").replaceChildren(
    el("h2", {}, "Scores"),
    scrolling(...rows),
    ...notes.map((note) => el("p", { className: "soft" }, note)),
    ...Object.entries(matrices).flatMap(([name, entry]) => [el("h2", {}, `${name}: outputs against references and outputs`), matrix(entry)]),
    ...Object.entries(tokens).flatMap(([name, texts]) => [
      el("h2", {}, `${name}: redder is less probable`),
      ...texts.map((text) => el("p", { className: "text" }, ...colouredTokens(text))),
    ]),
  );
}

$("form").onsubmit = async (event) => {
  event.preventDefault();
  const metrics = [...document.querySelectorAll("input:checked")].map((box) => box.value);
  const body = JSON.stringify({ source: $("source").value, references: lines("references"), outputs: lines("outputs"), metrics });
  Object.assign($("status"), { textContent: "Scoring…", className: "soft" });
  $("go").disabled = true;
  try {
    const response = await fetch("score", { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
    show(await response.json());
    $("status").textContent = "";
  } catch (error) {
    $("results").replaceChildren();
    Object.assign($("status"), { textContent: error.message, className: "error" });
  }
  $("go").disabled = false;
};
