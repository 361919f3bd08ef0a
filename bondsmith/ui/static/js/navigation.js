// Follows links and searches without a reload, so the tree keeps its place and the stream stays open.
import { load } from "./refresh.js";

const TYPING = 120;
let typing;

async function follow(url) {
  const isElsewhere = url.pathname !== location.pathname;
  history.pushState(null, "", url);
  if (!(await load({ afresh: true })) || !isElsewhere) return;
  scrollTo(0, 0);
  revealInTree();
  if (!document.activeElement.closest("nav")) document.getElementById("content").focus({ preventScroll: true });
}

function revealInTree() {
  const tree = document.querySelector(".tree");
  const open = tree?.querySelector("[aria-current]") ?? tree?.querySelector(".steps");
  if (!open) return;
  const top = open.offsetTop - tree.scrollTop;
  if (top < 0 || top > innerHeight - 250) tree.scrollTop = open.offsetTop - innerHeight / 3;
}

function search(form) {
  const url = new URL(form.getAttribute("action"), location);
  url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", url);
  load();
}

addEventListener("click", (event) => {
  const href = event.target.closest("a[href]")?.getAttribute("href") ?? "";
  const isPlain = !(event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
  if (!isPlain || !/^\/(?!api\/)/.test(href)) return;
  event.preventDefault();
  follow(new URL(href, location));
});

addEventListener("input", ({ target }) => {
  if (!target.form?.hasAttribute("action")) return;
  clearTimeout(typing);
  typing = setTimeout(search, TYPING, target.form);
});

addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.hasAttribute("action")) search(event.target);
});

addEventListener("popstate", () => load({ afresh: true }));
revealInTree();
