// Lets a long name, such as org/model_name, wrap between its words, and keeps a --flag in one piece.
// Sections' scripts call it too.
function wrapNames(root, shortest = 20) {
  const special = new RegExp(`((?<![\\w-])--[a-z][a-z-]{1,24}|\\S{${shortest},})`);
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), texts = [];
  while (walker.nextNode()) {
    const text = walker.currentNode;
    if (special.test(text.data) && !text.parentElement.closest("pre, script, style, svg, option")) texts.push(text);
  }
  const flag = (textContent) => Object.assign(document.createElement("span"), { className: "flag", textContent });
  const words = (name) => name.split(/(?<=\w[/_:@.])(?=[A-Za-z])/)
    .flatMap((word) => /[A-Za-z]{16}/.test(word) ? word.split(/(?<=[a-z]{2})(?=[A-Z][a-z])/) : [word])
    .flatMap((word, index) => index ? [document.createElement("wbr"), word] : [word]);
  for (const text of texts) {
    text.replaceWith(...text.data.split(special).flatMap(
      (part, index) => index % 2 === 0 ? [part] : /^--[a-z-]{2,25}$/.test(part) ? [flag(part)] : words(part)));
  }
}

addEventListener("DOMContentLoaded", () => {
  const PRINTED_WIDTH = 780; // What the 700 px of an A4 page hold, as measured in the screen's larger type.
  const tables = [...document.querySelectorAll(".scroll > table")];
  wrapNames(document.body);

  // A table is stacked where it would be cut off, so that no column is out of sight.
  function fit(room) {
    tables.forEach((table) => { table.classList.remove("stacked"); table.style.width = "min-content"; });
    const tooWide = tables.map((table) => table.offsetWidth > room(table));
    tables.forEach((table, index) => { table.classList.toggle("stacked", tooWide[index]); table.style.width = ""; });
  }
  const fitScreen = () => fit((table) => table.parentElement.clientWidth);
  for (const table of tables) {
    const headings = [...table.rows[0].cells].map((cell) => cell.textContent.replace(/[/_]/g, "$&\u200b"));
    for (const cell of table.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex] ?? "";
  }
  let width = innerWidth, printing = false;
  fitScreen();
  addEventListener("resize", () => {
    if (width !== innerWidth && !printing) fitScreen();
    width = innerWidth;
  });
  addEventListener("toggle", (event) => { if (!printing && event.target.querySelector("table")) fitScreen(); }, true);

  // Paper gets what the reader has opened, since the closed lists run to dozens of pages.
  addEventListener("beforeprint", () => { printing = true; fit(() => PRINTED_WIDTH); });
  addEventListener("afterprint", () => { printing = false; fitScreen(); });

  const contents = document.getElementById("contents");
  if (contents) {
    const offer = ([near]) => { contents.nextElementSibling.hidden = near.isIntersecting; };
    new IntersectionObserver(offer, { rootMargin: "150%" }).observe(contents);
  }
});
