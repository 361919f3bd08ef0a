// A few windows of a log, which slide along it as the reader scrolls.
const MAX_WINDOWS = 5;
const NEAR = 600; // pixels from an edge at which more is fetched

export class LogLines {
  size = 0;
  #turn = Promise.resolve();
  #waiting = 0;

  constructor(box, address, onChange) {
    Object.assign(this, { box, address, onChange });
    box.addEventListener("scroll", () => this.#waiting || this.#inTurn(() => this.#fill()));
  }

  // With no offset, the end.
  show(offset, { marked = false } = {}) {
    return this.#inTurn(async () => {
      this.box.replaceChildren(await this.#fetch(offset === null ? "" : `from=${offset}`));
      this.box.firstChild.firstChild?.classList.toggle("marked", marked);
      this.box.scrollTop = offset === null ? this.box.scrollHeight : 0;
      await this.#fill();
      if (marked) this.box.scrollTop = this.box.querySelector(".marked")?.offsetTop - this.box.clientHeight / 3;
    });
  }

  // Takes in what was written since, if the reader is at the end. The last line may have been unfinished.
  follow() {
    return this.#inTurn(async () => {
      const last = this.box.lastChild;
      if (!last || last.end < this.size || this.#below > 4) return;
      const fresh = await this.#fetch(`from=${last.start}`);
      if (fresh.end < this.size) this.box.replaceChildren(await this.#fetch(""));
      else if (fresh.end > last.end) last.replaceWith(fresh);
      else return;
      this.box.scrollTop = this.box.scrollHeight;
      await this.#fill();
    });
  }

  // How far through the log the view is, from 0 to 1.
  get share() {
    const { firstChild: first, lastChild: last, scrollTop } = this.box;
    const scrolled = scrollTop / (scrollTop + this.#below || 1);
    return first && this.size ? (first.start + scrolled * (last.end - first.start)) / this.size : 0;
  }

  get #below() {
    return this.box.scrollHeight - this.box.scrollTop - this.box.clientHeight;
  }

  #inTurn(work) {
    this.#waiting++;
    // A failed fetch leaves the lines as they are; the page itself says when the server is gone.
    this.#turn = this.#turn.then(work).catch(console.warn).then(() => this.#waiting--).then(this.onChange);
    return this.#turn;
  }

  async #fill() {
    const { box } = this;
    for (let turns = 0; turns < MAX_WINDOWS && box.firstChild; turns++) {
      if (box.scrollTop < NEAR && box.firstChild.start > 0) await this.#extendUp();
      else if (this.#below < NEAR && box.lastChild.end < this.size) await this.#extendDown();
      else return;
    }
  }

  async #extendUp() {
    const earlier = await this.#fetch(`before=${this.box.firstChild.start}`);
    this.#keepingPlace(this.box.firstChild, () => this.box.prepend(earlier));
    if (this.box.children.length > MAX_WINDOWS) this.box.lastChild.remove();
  }

  async #extendDown() {
    const last = this.box.lastChild;
    const later = await this.#fetch(`from=${last.end}`);
    if (later.start < last.end) last.lastChild.remove(); // it was unfinished, and has come again whole
    last.end = later.start;
    this.box.append(later);
    if (this.box.children.length > MAX_WINDOWS) this.#keepingPlace(later, () => this.box.firstChild.remove());
  }

  #keepingPlace(anchor, change) {
    const place = anchor.offsetTop - this.box.scrollTop;
    change();
    this.box.scrollTop = anchor.offsetTop - place;
  }

  async #fetch(query) {
    const reply = await fetch(`/api/lines/${this.address}?${query}`);
    if (!reply.ok) throw new Error(`the log cannot be read: ${reply.status}`);
    const { size, start, end, lines } = await reply.json();
    const part = Object.assign(document.createElement("div"), { start, end });
    part.append(...lines.map(lineOf));
    this.size = size;
    return part;
  }
}

function lineOf([, pieces]) {
  const line = document.createElement("p");
  for (const [textContent, className] of pieces) {
    line.append(className ? Object.assign(document.createElement("span"), { textContent, className }) : textContent);
  }
  return line;
}
