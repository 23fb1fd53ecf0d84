// The page's state. It lives in the address, so a reload, Back or a copied link keeps it.
const FIELDS = ["slice", "search", "first", "second", "only", "metric", "order"];
const EMPTY = Object.fromEntries([...FIELDS, "closest", "at", "from"].map((key) => [key, ""]));
const wholeView = $("view").innerHTML;
let state = EMPTY, shownSlice = null, listing = { key: null, positions: [] }, turn = 0;

/** Take the state from the address. A control that does not offer a value falls back to its first. */
function readAddress() {
  state = { ...EMPTY, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  for (const key of FIELDS) {
    if ($(key).value !== state[key]) $(key).value = state[key];
    if ($(key).selectedIndex < 0) $(key).value = state[key] = "";
  }
  if (!/^\d*$/.test(state.at)) state.at = "";
  $("closest").checked = Boolean(state.closest);
  $("second").disabled = !state.first;
  $("order").disabled = !state.metric;
  return refresh();
}

/** Change some of the state. A step that Back should undo gets an entry in the history. */
function change(changes, isStep = false) {
  const next = { ...state, at: "", from: "", ...changes };
  if (!next.first) next.second = "";
  const address = new URL(location.href);
  address.hash = new URLSearchParams(Object.entries(next).filter(([, value]) => value));
  history[isStep ? "pushState" : "replaceState"](null, "", address);
  return readAddress();
}

async function refresh() {
  const mine = ++turn, isWanted = () => mine === turn;
  if (state.slice !== shownSlice) {
    const slice = data.slices.find(({ label }) => label === state.slice);
    const view = slice ? await unpack(slice.view).text() : wholeView;
    if (!isWanted()) return;
    showView(view);
  }
  const key = JSON.stringify({ ...state, from: "", closest: "" });
  if (key !== listing.key) {
    if (state.search) $("position").textContent = "Searching…";
    const positions = await findExamples(state, isWanted);
    if (!isWanted()) return;
    listing = { key, positions };
  }
  const total = listing.positions.length, asked = Number(state.from), from = asked > 0 && asked < total ? Math.floor(asked) : 0;
  const nodes = await exampleNodes(listing.positions.slice(from, from + PAGE), state);
  if (!isWanted()) return;
  $("list").replaceChildren(...nodes);
  $("position").textContent = total ? `${from + 1} to ${from + nodes.length} of ${total}` : "No example matches";
  $("reset").hidden = !(state.at || state.search || state.only);
  Object.assign($("previous"), { disabled: !from, onclick: () => change({ from: Math.max(0, from - PAGE) }) });
  Object.assign($("next"), { disabled: from + PAGE >= total, onclick: () => change({ from: from + PAGE }) });
}

function showView(view) {
  $("view").innerHTML = view; // written and escaped by view.html
  shownSlice = state.slice;
  for (const button of document.querySelectorAll("[data-section]")) button.hidden = !$(button.dataset.section);
  for (const dot of document.querySelectorAll("svg .dot, svg .label")) {
    const title = document.createElementNS(dot.namespaceURI, "title");
    title.textContent = data.systems[dot.dataset.system] ?? "references";
    dot.prepend(title);
  }
}

/** Follow a link of the view: to a slice, or to some examples. */
async function follow(changes) {
  const isSlice = "slice" in changes;
  await change(isSlice ? changes : { search: "", first: "", second: "", only: "", ...changes }, true);
  $(isSlice ? "verdict" : "examples").scrollIntoView();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-state]"), section = event.target.closest("[data-section]");
  const system = data.systems[event.target.closest("svg [data-system]")?.dataset.system];
  if (link) {
    event.preventDefault();
    follow(JSON.parse(link.dataset.state));
  }
  if (section) $(section.dataset.section).scrollIntoView({ behavior: "smooth" });
  if (system) follow({ first: system });
});

// Pointing at a system lights it in the plot and in the table.
$("view").onpointerover = ({ target }) => {
  const number = target.closest("[data-system]")?.dataset.system;
  for (const part of $("view").querySelectorAll("[data-system]")) part.classList.toggle("lit", part.dataset.system === number);
};

for (const [id, blank, names] of [
  ["slice", "all", data.slices.map(({ label }) => label)],
  ["first", "all", data.ranking.map((system) => data.systems[system])],
  ["second", "no other", data.ranking.map((system) => data.systems[system])],
  ["metric", "file order", data.metrics.map(({ name }) => name)],
]) {
  $(id).append(new Option(blank, ""), ...names.map((name) => new Option(name, name)));
}
for (const key of FIELDS) $(key).oninput = () => change({ [key]: $(key).value }, key === "slice");
$("closest").oninput = () => change({ closest: $("closest").checked ? "yes" : "", at: state.at, from: state.from });
$("reset").onclick = () => change({ search: "", only: "" });
$("controls").onsubmit = (event) => event.preventDefault();
window.onhashchange = readAddress;
readAddress();
