// "/" searches; "j" and "k" go down and up the rows, or else the tree.
const MOVES = { j: 1, k: -1 };

function move(by) {
  const selector = document.querySelector("[data-row]") ? "[data-row]" : ".tree a[href]";
  const rows = [...document.querySelectorAll(selector)];
  const at = rows.findIndex((row) => row === document.activeElement);
  const from = at >= 0 ? at : rows.findIndex((row) => row.ariaCurrent);
  rows[Math.max(0, from + by)]?.focus();
}

addEventListener("keydown", (event) => {
  if (event.metaKey || event.ctrlKey || event.altKey || event.target.matches("input, select")) return;
  const field = event.key === "/" && document.querySelector("input[type=search]");
  if (field) {
    event.preventDefault();
    field.select();
    field.focus();
  } else if (event.key in MOVES) {
    move(MOVES[event.key]);
  }
});
