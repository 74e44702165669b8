// What all tables share, and the rows that stand for models.
import { unpack } from "./data.js";
import { byId, html } from "./dom.js";
import { save, saveCsv } from "./saving.js";
import { NO_FILTERS, select, selection, watch } from "./selection.js";

const textOf = (cell) => cell.textContent.trim().replace(/\s+/g, " ");

/** Tighten a table that is too wide for its place, or else turn its rows into cards. */
export function fitTable(table) {
  const headings = [...table.tHead.rows[0].cells].map(textOf);
  for (const row of table.tBodies[0].rows) {
    for (const cell of row.cells.length > 1 ? row.cells : []) {
      cell.dataset.label = headings[cell.cellIndex];
      cell.classList.toggle("long-label", cell.dataset.label.length > 15);
    }
  }
  const isCut = () => table.parentElement.scrollWidth > table.parentElement.clientWidth;
  table.classList.remove("tight", "stacked");
  if (isCut()) table.classList.add("tight");
  if (isCut()) table.classList.replace("tight", "stacked");
}

export function fitTables() {
  document.querySelectorAll("table:has(thead tr)").forEach(fitTable);
}

/** Let the up and down keys move between the rows' buttons, and press the one that they reach. */
export function stepWithArrows(table, selector) {
  table.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const buttons = [...table.querySelectorAll(selector)];
    const next =
      step && buttons.includes(event.target) && buttons[buttons.indexOf(event.target) + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
    next.click();
  });
}

function markModelRows() {
  for (const row of document.querySelectorAll("tr[data-rank]")) {
    const rank = Number(row.dataset.rank);
    row.classList.toggle("shown", rank === selection.model);
    row.classList.toggle("overlaid", rank === selection.overlay);
    row.querySelector("button").setAttribute("aria-pressed", rank === selection.model);
  }
}

async function onModelRowClick(event) {
  const rank = Number(event.currentTarget.dataset.rank);
  const file = event.target.dataset.download;
  if (file) save(file, await unpack(file).blob());
  else if (event.shiftKey) select({ overlay: rank === selection.overlay ? 0 : rank });
  else if (!event.target.href) select({ model: rank });
}

export function startTables() {
  for (const table of document.querySelectorAll("table[data-saves]")) {
    const isData = (cell) => !["", "File"].includes(textOf(table.rows[0].cells[cell.cellIndex]));
    const onclick = () =>
      saveCsv(
        table.dataset.saves,
        [...table.rows].map((row) => [...row.cells].filter(isData).map(textOf)),
      );
    table.parentElement.after(
      html(
        "button",
        { class: "save", onclick, "aria-label": `Save ${table.dataset.saves}` },
        "Save CSV",
      ),
    );
    stepWithArrows(table, "button[data-model]");
  }
  for (const row of document.querySelectorAll("tr[data-rank]")) row.onclick = onModelRowClick;
  for (const button of document.querySelectorAll("button[data-select]")) {
    button.onclick = () => {
      const changes = JSON.parse(button.dataset.select);
      // A button that sets one filter clears the others.
      select({
        ...(Object.keys(changes).some((key) => key in NO_FILTERS) && NO_FILTERS),
        ...changes,
      });
      byId("viewer").scrollIntoView({ block: "nearest" });
    };
  }
  for (const details of document.querySelectorAll("details")) details.ontoggle = fitTables;
  fitTables();
  watch(["model", "overlay"], markModelRows);
}
