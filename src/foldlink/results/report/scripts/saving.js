// Saving models, pictures and tables from the page.
import { html } from "./dom.js";

/** Download a blob, or a data: address, under a name. */
export function save(name, content) {
  const href = typeof content === "string" ? content : URL.createObjectURL(content);
  html("a", { href, download: name.replace(/[^\w.-]+/g, "_") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function saveSvg(name, picture) {
  save(name, new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" }));
}

function csvCell(value) {
  const text = String(value ?? "");
  // As in the result's own files, text that a spreadsheet would run gets a quote in front.
  const inert = /^\s*[=+\-@]/.test(text) && Number.isNaN(Number(text)) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** Save rows of cells. The byte order mark tells a spreadsheet that they are in UTF-8. */
export function saveCsv(name, rows) {
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\n`);
  save(name, new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
}
