const $ = (id) => document.getElementById(id);

/** Build an element. Strings among the children become text, never markup. */
function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Tokens as [text, log-probability], redder the less probable. */
function colouredTokens(tokens) {
  return tokens.filter(([text]) => text).map(([text, logProb]) => {
    const span = el("span", { className: "token", title: `log-probability ${logProb.toFixed(2)}` }, text);
    span.style.background = `rgba(230, 70, 40, ${Math.min(-logProb / 16, 0.65).toFixed(2)})`;
    return span;
  });
}

// A header's button sorts the body by that column: by data-value if cells have one, else by text.
document.addEventListener("click", ({ target }) => {
  const header = target.closest("button.sort")?.closest("th");
  if (!header) return;
  const table = header.closest("table");
  const sign = header.ariaSort === "descending" ? 1 : -1;
  for (const other of table.querySelectorAll("[aria-sort]")) other.removeAttribute("aria-sort");
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[header.cellIndex]);
    if (header.cellIndex === 0) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    // A cell without a value goes last in either order.
    if (!a.dataset.value) return b.dataset.value ? 1 : 0;
    if (!b.dataset.value) return -1;
    return sign * (a.dataset.value - b.dataset.value);
  });
  table.tBodies[0].append(...rows);
});
