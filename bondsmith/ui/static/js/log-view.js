// <log-view>: a log of any size, with its search and its position. "?at=" in the address opens it at a line.
import { LogLines } from "./log-lines.js";

const FOLLOW = 500;
const UNITS = [["GB", 1e9], ["MB", 1e6], ["kB", 1e3]];

class LogView extends HTMLElement {
  static observedAttributes = ["data-live"];
  #lines;
  #timer;

  connectedCallback() {
    this.#timer = setInterval(() => "live" in this.dataset && this.#lines.follow(), FOLLOW);
    if (!this.#lines) this.#start();
  }

  disconnectedCallback() {
    clearInterval(this.#timer);
  }

  attributeChangedCallback() {
    this.#lines?.follow(); // what the Worker wrote as it ended
  }

  #start() {
    const [field, slider] = this.querySelectorAll("input");
    const lines = (this.#lines = new LogLines(this.querySelector(".log-lines"), this.dataset.address, () => {
      if (!slider.matches(":active, :focus-visible")) slider.value = lines.share * slider.max;
      this.querySelector(".log-size").textContent = sizeOf(lines.size);
    }));
    slider.onchange = () => lines.show(slider.value === slider.max ? null : Math.floor((lines.size * slider.value) / slider.max));
    this.querySelector("[data-go=start]").onclick = () => lines.show(0);
    this.querySelector("[data-go=end]").onclick = () => lines.show(null);
    field.form.onsubmit = () => void this.#search(field.value, 0);
    field.oninput = () => field.value || this.#search("", 0);

    const at = new URL(location).searchParams.get("at");
    if (/^\d+$/.test(at)) lines.show(at, { marked: true });
    else lines.show("fromEnd" in this.dataset ? null : 0);
  }

  async #search(q, from) {
    const list = this.querySelector(".log-matches");
    if (!q) return list.replaceChildren();
    const reply = await fetch(`/api/search/${this.dataset.address}?${new URLSearchParams({ q, from })}`);
    const { found, next } = await reply.json();
    list.replaceChildren(...found.map(([offset, text]) => button(text, () => this.#goTo(offset))));
    if (next) list.append(button("More matches…", () => this.#search(q, next)));
    if (found.length) this.#goTo(found[0][0]);
    else list.append(Object.assign(document.createElement("p"), { textContent: "No matches." }));
  }

  #goTo(offset) {
    const address = new URL(location);
    address.searchParams.set("at", offset);
    history.replaceState(null, "", address);
    this.#lines.show(offset, { marked: true });
  }
}

function button(textContent, onclick) {
  return Object.assign(document.createElement("button"), { type: "button", textContent, onclick });
}

function sizeOf(bytes) {
  const [unit, scale] = UNITS.find(([, scale]) => bytes >= scale) ?? [];
  return unit ? `${(bytes / scale).toFixed(1)} ${unit}` : `${bytes} bytes`;
}

customElements.define("log-view", LogView);
