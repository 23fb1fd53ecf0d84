// The example browser. See browser_data.py for the format.
const data = JSON.parse($("data").textContent);
const PAGE = 10;
const range = (length) => Array.from({ length }, (_, n) => n);
const blocks = new Map();
let values = [], listed = [], offset = 0, turn = 0;

function unpack(base64) {
  const binary = atob(base64), bytes = new Uint8Array(binary.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = binary.charCodeAt(n);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function block(n) {
  if (!blocks.has(n)) blocks.set(n, unpack(data.blocks[n]).json());
  return blocks.get(n);
}

const value = (metric, system, example) => values[metric][system * data.count + example];

/** The systems to show: all of them, or the one or two chosen. */
function chosen() {
  const picked = [...new Set([$("first").value, $("second").value])].filter(Boolean).map(Number);
  return picked.length ? picked : range(data.systems.length);
}

async function matching(query, systems, mine) {
  const found = [], has = (text) => text?.toLowerCase().includes(query);
  for (let n = 0; n < data.blocks.length && mine === turn; n++) {
    for (let ahead = n; ahead < Math.min(n + 8, data.blocks.length); ahead++) block(ahead);
    (await block(n)).forEach(([id, source, references, outputs], k) => {
      if (has(id) || has(source) || references.some(has) || systems.some((s) => outputs[s].some(([text]) => has(text)))) {
        found.push(n * data.blockSize + k);
      }
    });
  }
  return found;
}

async function refresh() {
  const mine = ++turn, systems = chosen(), query = $("search").value.trim().toLowerCase();
  const metric = $("metric").value, order = $("order").value;
  $("order").disabled = !metric;
  if (query) $("position").textContent = "Searching…";
  const found = query ? await matching(query, systems, mine) : range(data.count);
  if (mine !== turn) return;
  if (metric) {
    const keys = range(data.count).map((example) => {
      const scores = systems.map((s) => value(metric, s, example)).filter((x) => !Number.isNaN(x));
      if (!scores.length) return Number.MAX_VALUE;
      if (order === "gap") return Math.min(...scores) - Math.max(...scores);
      return (order === "low" ? 1 : -1) * scores.reduce((a, b) => a + b) / scores.length;
    });
    found.sort((a, b) => keys[a] - keys[b]);
  }
  listed = found;
  await show(0);
}

function outputRow([text, count, closest, explained], references) {
  const [direction, tokens] = explained ?? [];
  const coloured = (plain, wanted) => (tokens && wanted ? colouredTokens(tokens) : [plain]);
  const output = el("div", { className: "text" }, ...coloured(text, direction !== "recall"));
  if (!text.trim()) output.append(el("em", { className: "soft" }, "(blank)"));
  if (count > 1) output.append(" ", el("span", { className: "tag" }, `×${count}`));
  const reference = el("div", { className: "text soft" }, ...coloured(references[closest] ?? "", direction === "recall"));
  return el("div", { className: "pair" }, output, reference);
}

async function card(example, systems) {
  const [id, source, references, outputs] = (await block(Math.floor(example / data.blockSize)))[example % data.blockSize];
  const node = el("article", { className: "example" }, el("h3", { className: "text" }, el("small", {}, id), " ", source ?? ""));
  if (references.length) {
    const items = references.map((text) => el("li", { className: "text" }, text));
    node.append(el("details", { className: "soft" }, el("summary", {}, `references (${items.length})`), el("ul", {}, ...items)));
  }
  for (const system of systems) {
    const scores = data.metrics.map((name, m) => [name, value(m, system, example)]).filter(([, x]) => !Number.isNaN(x));
    const figures = scores.map(([name, x]) => `${name} ${Number(x.toPrecision(3))}`).join(" · ");
    const rows = (entries) => entries.map((entry) => outputRow(entry, references));
    node.append(el("h4", {}, data.systems[system], el("small", {}, figures)), ...rows(outputs[system].slice(0, 10)));
    if (outputs[system].length > 10) {
      const more = el("button", {}, `Show ${outputs[system].length - 10} more`);
      more.onclick = () => more.replaceWith(...rows(outputs[system].slice(10)));
      node.append(more);
    }
  }
  return node;
}

async function show(start) {
  const mine = turn, part = listed.slice(start, start + PAGE);
  offset = start;
  const cards = await Promise.all(part.map((example) => card(example, chosen())));
  if (mine !== turn || start !== offset) return;
  $("examples").replaceChildren(...cards);
  $("position").textContent = part.length ? `${start + 1} to ${start + part.length} of ${listed.length}` : "No example matches";
  $("previous").disabled = !start;
  $("next").disabled = start + PAGE >= listed.length;
}

for (const [id, blank, names] of [["first", "all", data.systems], ["second", "no other", data.systems], ["metric", "file order", data.metrics]]) {
  $(id).append(new Option(blank, ""), ...names.map((name, n) => new Option(name, n)));
}
if (data.systems.length > 5) [$("first").value, $("second").value] = [0, 1];
Promise.all(data.values.map((packed) => unpack(packed).arrayBuffer())).then((buffers) => {
  values = buffers.map((buffer) => new Float32Array(buffer));
  $("controls").oninput = refresh;
  $("controls").onsubmit = (event) => event.preventDefault();
  $("previous").onclick = () => show(offset - PAGE);
  $("next").onclick = () => show(offset + PAGE);
  refresh();
});
