// One system's outputs for one example, grouped by answer. `look` has the search's pattern, the
// metric that sorts, and whether to show closest references.
const EXCERPT = 260, EXCERPT_LINES = 6, BEFORE_MATCH = 60, AT_ONCE = 10, MOST_IN_STRIP = 20;
const ANSWER_COLOURS = ["#1f5fbf", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7b4fb5", "#9bb32d", "#8c5a3c", "#17808c"];
const NO_ANSWER_COLOUR = "#cfd4dd";

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const isBlank = (text) => !/[^\s\p{Cc}\p{Cf}]/u.test(text);
const isMatch = (text, look) => Boolean(text && look.pattern?.test(text));

/** "name value" for each figure that is defined. */
function figures(entries) {
  const defined = entries.filter(({ value }) => !Number.isNaN(value));
  const rounded = (value) => value.toFixed(Math.abs(value) < 10 ? 2 : 1);
  return el("span", { className: "figures" }, ...defined.map(({ name, value }) => el("span", {}, `${name} ${rounded(value)}`)));
}

/** A text with the search's matches marked. */
function marked(text, look) {
  if (!look.pattern) return [text];
  return text.split(look.pattern).map((piece, n) => (n % 2 ? el("mark", {}, piece) : piece));
}

/** One paragraph from a long text: its start, or the place where the search matches. */
function excerpt(text, look, length = EXCERPT) {
  const found = look.pattern ? text.search(look.pattern) : -1;
  const start = found > length / 2 ? Math.max(0, found - BEFORE_MATCH) : 0;
  let piece = text.slice(start, start + length).replace(/\p{Cs}/gu, "").replace(/\s+/g, " ");
  if (start) piece = `… ${piece.replace(/^\S{0,20} /, "")}`;
  if (start + length < text.length) piece = `${piece.replace(/ \S{0,20}$/, "")} …`;
  return marked(piece, look);
}

/** A user's text in its own direction. A long one shows an excerpt until it is opened. */
function passage(text, look, tokens) {
  const whole = () => (tokens ? colouredTokens(tokens) : marked(text, look));
  const body = el("div", { className: "text", dir: "auto" });
  const node = el("div", { className: "passage" }, body);
  if (isBlank(text)) {
    body.append(el("em", { className: "soft" }, "(blank)"));
  } else if (text.length <= 1.3 * EXCERPT && text.split("\n").length <= EXCERPT_LINES) {
    body.append(...whole());
  } else {
    const toggle = el("button", { className: "link" });
    const show = (isOpen) => {
      body.replaceChildren(...(isOpen ? whole() : excerpt(text, look)));
      Object.assign(toggle, { textContent: isOpen ? "Show less" : `Show all ${counted(text.length, "character")}`, onclick: () => show(!isOpen) });
    };
    show(false);
    node.append(toggle);
  }
  return node;
}

/** A <details> whose content is built when it is first opened. */
function folded(className, summary, content, isOpen) {
  const node = el("details", { className, open: isOpen }, summary);
  const fill = () => node.open && node.children.length === 1 && node.append(content());
  node.ontoggle = fill;
  fill();
  return node;
}

/** The first few items, built by `build`, and a button for the next. */
function someOf(items, build, step = AT_ONCE) {
  const nodes = items.slice(0, step).map(build), rest = items.slice(step);
  if (!rest.length) return nodes;
  const more = el("button", {}, `Show more (${rest.length.toLocaleString("en")} left)`);
  more.onclick = () => more.replaceWith(...someOf(rest, build, 5 * AT_ONCE));
  return [...nodes, more];
}

function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return [...groups.values()];
}

/** Group a set's outputs by answer, starting with the commonest. Outputs that are no answer come last. */
function answersOf(set) {
  const keyOf = ({ text, label }) => {
    if (set.hasLabels) return Number.isNaN(label) ? null : label;
    return isBlank(text) ? null : text;
  };
  const groups = groupedBy(set.outputs.filter((output) => keyOf(output) !== null), keyOf).sort((a, b) => b.length - a.length);
  const answers = groups.map((outputs, n) => ({ outputs, number: n + 1, colour: ANSWER_COLOURS[n % ANSWER_COLOURS.length] }));
  const others = set.outputs.filter((output) => keyOf(output) === null);
  return others.length ? [...answers, { outputs: others, number: null, colour: NO_ANSWER_COLOUR }] : answers;
}

function coloured(node, colour) {
  node.style.setProperty("--colour", colour);
  return node;
}

/** The different runs of one to four characters in a text. */
const piecesOf = remembered((text) => {
  const lower = text.toLowerCase();
  return new Set(range(lower.length).flatMap((at) => [1, 2, 3, 4].map((size) => lower.slice(at, at + size))));
});

/** The reference that shares the largest part of its runs of characters with a text. */
function closestReference(text, references) {
  const own = piecesOf(text);
  const overlaps = references.map(piecesOf).map((theirs) => [...theirs].filter((piece) => own.has(piece)).length / (own.size + theirs.size));
  return references[overlaps.indexOf(Math.max(...overlaps))];
}

/** Show an output once, with the number of its exact copies. */
function outputNode(copies, look) {
  const { text, scores, references, direction, tokens } = copies[0];
  const node = el("div", { className: "output" }, passage(text, look, direction === "recall" ? null : tokens));
  if (copies.length > 1) node.append(el("span", { className: "tag" }, `×${copies.length}`));
  node.append(figures(data.outputMetrics.map((name, m) => ({ name, value: scores[m] }))));
  if (direction === "recall") {
    node.append(el("div", { className: "reference" }, "Best reference:", passage(tokens.map(([piece]) => piece).join(""), look, tokens)));
  } else if (look.showsClosest && references.length && !isBlank(text)) {
    node.append(el("div", { className: "reference" }, "Closest reference:", passage(closestReference(text, references), look)));
  }
  return node;
}

/** Items that hold a match first, and otherwise in their order. */
const matchesFirst = (items, hasMatch) => [...items.filter(hasMatch), ...items.filter((item) => !hasMatch(item))];

function answerNode({ outputs, number, colour }, look, hasLabels) {
  const distinct = groupedBy(outputs, ({ text, scores }) => `${scores} ${text}`);
  const [first, ...others] = matchesFirst(distinct, ([{ text }]) => isMatch(text, look));
  const node = coloured(el("div", { className: "answer" }, outputNode(first, look)), colour);
  if (hasLabels) node.prepend(el("h5", {}, number ? `Answer ${number}` : "No answer", el("span", { className: "soft" }, ` · ${counted(outputs.length, "output")}`)));
  if (others.length) {
    const summary = el("summary", {}, `${outputs.length - first.length} more${number ? " with this answer" : ""}`);
    node.append(folded("", summary, () => el("div", {}, ...someOf(others, (copies) => outputNode(copies, look))), false));
  }
  return node;
}

/** A line with the system's name, a square per output and its main scores, which opens to the outputs. */
function setNode(set, look, isOpen) {
  const hasMatch = ({ outputs }) => outputs.some(({ text }) => isMatch(text, look));
  const found = answersOf(set), answers = matchesFirst(found, hasMatch);
  const colours = found.flatMap(({ outputs, colour }) => outputs.map(() => colour));
  const squares = range(Math.min(colours.length, MOST_IN_STRIP)).map((n, _, all) => coloured(el("i"), colours[Math.floor((n * colours.length) / all.length)]));
  const count = counted(found.filter(({ number }) => number).length, set.hasLabels ? "answer" : "text");
  const sample = answers[0].outputs.find(({ text }) => isMatch(text, look)) ?? answers[0].outputs[0];
  const summary = el("summary", { className: "row" },
    el("bdi", { className: "name" }, set.name),
    el("span", { className: "strip", title: `${count} in ${counted(set.outputs.length, "output")}` }, ...squares),
    el("span", { className: "count" }, set.isCollapsed ? el("span", { className: "tag warn" }, "collapsed") : count),
    figures(set.figures.filter(({ isMain, name }) => isMain || name === look.sortedBy)),
    el("span", { className: "line soft", dir: "auto" }, ...excerpt(sample.text, look, 2 * BEFORE_MATCH)));
  const content = () => el("div", { className: "answers" }, ...someOf(answers, (answer) => answerNode(answer, look, set.hasLabels)));
  return folded("set", summary, content, isOpen);
}
