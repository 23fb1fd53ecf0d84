// Finding the examples that the page's state asks for, and showing a page of them.
const PAGE = 10, MOST_SIDE_BY_SIDE = 4;
const OPEN_LINES = 110; // a page opens its first examples, until they fill about so many lines

/** The numbers of the systems to show: the one or two chosen, or else all from the pick down. */
function chosenSystems({ first, second }) {
  const named = [first, second].map((name) => data.systems.indexOf(name));
  return named[0] < 0 ? data.ranking : [...new Set(named.filter((number) => number >= 0))];
}

/** The search as typed, in any letter case and with any white space between its words. */
function patternOf(search) {
  const words = search.trim().normalize("NFC").replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").split(/\s+/);
  return words[0] ? new RegExp(`(${words.join("\\s+")})`, "i") : null;
}

/** The positions of the examples to list, in order. */
async function findExamples(state, isWanted) {
  if (Number(state.at || NaN) < data.count) return [Number(state.at)];
  const slice = data.slices.find(({ label }) => label === state.slice), systems = chosenSystems(state);
  let positions = slice ? [...(await arrayOf(Uint32Array, slice.examples))] : range(data.count);
  if (state.only) {
    const isFlagged = await flagTable(state.only);
    positions = positions.filter((position) => systems.some((system) => isFlagged(system, position)));
  }
  const pattern = patternOf(state.search);
  if (pattern) positions = await matching(positions, pattern, systems, isWanted);
  const metric = data.metrics.find(({ name }) => name === state.metric);
  return metric ? sorted(positions, await metricTable(metric), systems, state.order) : positions;
}

function sorted(positions, valueOf, systems, order) {
  const keys = new Map(positions.map((position) => {
    const values = systems.map((system) => valueOf(system, position)).filter((value) => !Number.isNaN(value));
    if (!values.length) return [position, Number.MAX_VALUE];
    if (order === "gap") return [position, Math.min(...values) - Math.max(...values)];
    const mean = values.reduce((a, b) => a + b) / values.length;
    return [position, order === "high" ? -mean : mean];
  }));
  return positions.sort((a, b) => keys.get(a) - keys.get(b));
}

/** What some systems were given: the system message, the source and the references. */
function contextNode({ source, references, told }, look, title, repeatsSource) {
  const node = el("div", { className: "context" });
  if (title) node.append(el("h4", {}, title));
  if (told) node.append(folded("", el("summary", {}, "System message"), () => passage(told, look), isMatch(told, look)));
  if (source && repeatsSource) node.append(passage(source, look));
  if (references.length) {
    const list = () => el("ol", {}, ...someOf(references, (text) => el("li", { dir: "auto" }, passage(text, look))));
    node.append(folded("", el("summary", {}, counted(references.length, "reference")), list, references.some((text) => isMatch(text, look))));
  }
  node.hidden = !node.children.length;
  return node;
}

/** Show each system's outputs under the source and references that it was given, which can differ between systems. */
function exampleBody(sets, look, repeatsSource) {
  const groups = groupedBy(sets, ({ context }) => context), areFew = sets.length <= MOST_SIDE_BY_SIDE;
  const hasMatch = (set) => set.outputs.some(({ text }) => isMatch(text, look));
  const opened = areFew ? sets : sets.filter(hasMatch).slice(0, 1);
  return el("div", {}, ...groups.map((group) => {
    const title = groups.length > 1 && `Given to ${group.map(({ name }) => name).join(", ")}`;
    const nodes = (areFew ? group : matchesFirst(group, hasMatch)).map((set) => setNode(set, look, opened.includes(set)));
    return el("div", { className: "given" }, contextNode(group[0].context, look, title, repeatsSource), el("div", { className: areFew ? "sets" : "sets listed" }, ...nodes));
  }));
}

function exampleNode(id, sets, look, isOpen) {
  const sources = new Set(sets.map(({ context }) => context.source).filter(Boolean));
  const [title] = [...sources, ...sets[0].context.references, sets[0].outputs[0].text];
  const line = sources.size > 1 ? [el("em", {}, "The systems were given different sources")] : excerpt(title, look);
  const isWhole = sources.size === 1 && title.length <= EXCERPT / 2 && !title.includes("\n");
  const summary = el("summary", { className: "row" }, el("span", { className: isWhole ? "line whole" : "line", dir: "auto" }, ...line));
  const collapsed = sets.filter(({ isCollapsed }) => isCollapsed).length;
  if (collapsed) summary.append(el("span", { className: "tag warn" }, sets.length > 1 ? `${collapsed} of ${sets.length} collapsed` : "collapsed"));
  summary.append(el("small", { dir: "auto" }, ...marked(id, look)));
  return folded("example", summary, () => exampleBody(sets, look, !isWhole), isOpen);
}

/** About how many lines an open example takes. */
function linesOf(sets) {
  if (sets.length > MOST_SIDE_BY_SIDE) return 4 + 3 * sets.length;
  const lines = ({ outputs }) => 2 + Math.min(outputs[0].text.length, EXCERPT) / 50;
  return 6 + Math.max(...sets.map((set) => answersOf(set).slice(0, AT_ONCE).reduce((sum, answer) => sum + lines(answer), 0)));
}

async function exampleNodes(positions, state) {
  const look = { pattern: patternOf(state.search), sortedBy: state.metric, showsClosest: Boolean(state.closest) };
  let lines = 0;
  return (await Promise.all(positions.map(exampleAt))).map((example, n) => {
    const sets = chosenSystems(state).map((system) => example.sets[system]);
    lines += linesOf(sets);
    return exampleNode(example.id, sets, look, n === 0 || lines <= OPEN_LINES);
  });
}
