// Scrolls the tree and each large graph to where the work is, and leaves the page itself where it was.
export function reveal() {
  bringIntoView(document.querySelector(".tree"), "[aria-current]", ".steps");
  for (const graph of document.querySelectorAll(".graph")) {
    bringIntoView(graph, ".node:not(.is-passed, .is-pending)", ".node");
  }
}

function bringIntoView(box, ...selectors) {
  const target = box && selectors.map((selector) => box.querySelector(selector)).find(Boolean);
  if (!target) return;
  const [outer, inner] = [box, target].map((each) => each.getBoundingClientRect());
  const height = Math.min(outer.height, Math.max(200, innerHeight - outer.top));
  if (inner.top < outer.top || inner.bottom > outer.top + height) box.scrollTop += inner.top - outer.top - height / 3;
  if (inner.left < outer.left || inner.right > outer.right) box.scrollLeft += inner.left - outer.left - outer.width / 3;
}
