// Sorting and filtering. The page is whole without it.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function reorder(rows, keyOf, sign) {
  const keyed = rows.map((row) => [keyOf(row), row]);
  const compare = (a, b) =>
    typeof a === "number" && typeof b === "number"
      ? a - b
      : String(a).localeCompare(String(b), "en", { numeric: true });
  // What was not measured goes last, either way.
  keyed.sort(([a], [b]) => (a === null) - (b === null) || sign * compare(a, b));
  for (const [, row] of keyed) row.parentNode.append(row);
}

function keyOfCell(cell) {
  const text = cell.textContent.trim();
  const number = text.match(/^-?[\d,]+(\.\d+)?(?=$|[ ×%])/);
  return number ? Number(number[0].replaceAll(",", "")) : text === "–" ? null : text;
}

for (const heading of all("thead th")) {
  const [button, table] = [document.createElement("button"), heading.closest("table")];
  button.append(...heading.childNodes);
  heading.append(button);
  button.addEventListener("click", () => {
    const rising = heading.ariaSort !== "ascending";
    for (const other of all("thead th", table)) other.ariaSort = null;
    heading.ariaSort = rising ? "ascending" : "descending";
    reorder(all("tbody tr", table), (row) => keyOfCell(row.cells[heading.cellIndex]), rising ? 1 : -1);
  });
}

const form = document.querySelector("#filter");
function filter() {
  const { words, level } = form.elements;
  const queries = words.value.toLowerCase().split(",").map((query) => query.trim()).filter(Boolean);
  for (const item of all("[data-words]")) {
    const has = (word) => item.dataset.words.toLowerCase().includes(word);
    const isNamed = !queries.length || queries.some((query) => query.split(/\s+/).every(has));
    item.hidden = !isNamed || Number(item.dataset.level) < Number(level.value);
  }
}
function orderBars() {
  const key = form.elements.order.checked ? "size" : "place";
  for (const bars of all(".bars")) reorder([...bars.children], (row) => Number(row.dataset[key]), 1);
}
form.addEventListener("input", (event) => (event.target.name === "order" ? orderBars() : filter()));
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
