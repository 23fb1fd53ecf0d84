// The form, and its runs. Scores belong to the request that gave them, and are marked when the form differs from it.
const MOST = Number($("form").dataset.most);
const SAMPLE = {
  source: "Why might the street be wet?",
  outputs: ["It rained a moment ago.", "Someone has been washing a car.", "Streets are made of cheese."],
  references: ["It has just rained.", "A water pipe may have burst."],
};
const checkboxes = [...document.querySelectorAll(".choice input")];
const textsIn = (list) => [...$(list).querySelectorAll("textarea")].map(({ value }) => value);
const linesOf = (text) => text.split("\n").filter((line) => line.trim());
let scoredRequest = null, running = null;

function box(text) {
  const area = el("textarea", { value: text, dir: "auto" });
  const remove = el("button", { type: "button", className: "remove" }, "×");
  const split = el("button", { type: "button", className: "link split" }, "Make each line a text of its own");
  const node = el("div", { className: "box" }, el("small"), area, remove, split);
  remove.onclick = () => node.remove();
  split.onclick = () => node.replaceWith(...linesOf(area.value).map((line) => box(line)));
  return node;
}

/** Drop the empty boxes at the end. An empty box before a text counts as a blank, so that the texts keep their numbers. */
function filled(texts) {
  return texts.slice(0, texts.findLastIndex((text) => text.trim()) + 1);
}

function attempt() {
  return {
    source: $("source").value,
    outputs: filled(textsIn("outputs")),
    references: filled(textsIn("references")),
    metrics: checkboxes.filter(({ checked }) => checked).map(({ value }) => value),
    language: $("language").value,
  };
}

/** Bring the labels, the boxes' heights and the stale mark in line with the form. */
function update() {
  for (const list of ["outputs", "references"]) {
    const boxes = [...$(list).children], name = $(list).dataset.name;
    boxes.forEach(({ children: [label, area, remove, split] }, n) => {
      label.textContent = `${LETTERS[list]}${n + 1}`;
      area.setAttribute("aria-label", `${name} ${n + 1}`);
      remove.setAttribute("aria-label", `Remove ${LETTERS[list]}${n + 1}`);
      split.hidden = linesOf(area.value).length < 2 || boxes.length + linesOf(area.value).length - 1 > MOST;
    });
    document.querySelector(`[data-adds="${list}"]`).disabled = boxes.length >= MOST;
  }
  for (const area of document.querySelectorAll("textarea")) {
    area.rows = 1;
    area.rows = Math.max(1, Math.floor(area.scrollHeight / parseFloat(getComputedStyle(area).lineHeight)));
  }
  $("results").classList.toggle("stale", JSON.stringify(attempt()) !== scoredRequest);
}

function say(text, className = "soft") {
  Object.assign($("status"), { textContent: text, className });
}

/** A new run ends the one before. The server stops a run whose request is gone. */
async function score() {
  running?.abort();
  // A blank is no reference, and its box would shift the numbers of the others.
  for (const area of $("references").querySelectorAll("textarea")) if (!area.value.trim()) area.parentNode.remove();
  update();
  const mine = (running = new AbortController()), body = JSON.stringify(attempt());
  say("Scoring…");
  $("cancel").hidden = false;
  try {
    const response = await fetch("score", { method: "POST", body, signal: mine.signal });
    if (!response.ok) throw new Error(await response.text());
    $("results").replaceChildren(...resultNodes(await response.json()));
    scoredRequest = body;
    say("");
    if (body === JSON.stringify(attempt())) $("results").querySelector(".card").scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (running !== mine) return;
    if (mine.signal.aborted) say("Cancelled.");
    else say(error instanceof TypeError ? "The playground does not answer. Start it again, then press Score." : error.message, "error");
  }
  $("cancel").hidden = true;
  update();
}

// The texts are kept in the tab's history, so that a reload does not lose them.
const draft = history.state ?? SAMPLE;
window.onbeforeunload = () => history.replaceState(attempt(), "");
$("source").value = draft.source;
$("language").value = draft.language ?? "";
if (draft.metrics) for (const checkbox of checkboxes) checkbox.checked = draft.metrics.includes(checkbox.value);
for (const list of ["outputs", "references"]) $(list).append(...(draft[list].length ? draft[list] : [""]).map((text) => box(text)));

$("form").oninput = update;
$("form").onclick = ({ target }) => {
  const list = target.dataset.adds;
  if (list) $(list).appendChild(box("")).querySelector("textarea").focus();
  update();
};
$("form").onsubmit = (event) => {
  event.preventDefault();
  score();
};
$("form").onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) score();
};
$("cancel").onclick = () => running.abort();
update();
