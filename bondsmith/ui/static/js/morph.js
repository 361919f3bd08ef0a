// Makes a part of the page equal to a fresh copy, and touches only what differs: focus, selection and scroll stay.

// With `afresh` the address has changed, so what the user had opened or typed goes too.
export function morph(node, fresh, afresh) {
  if (!afresh && node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  morphAttributes(node, fresh, afresh ? [] : ["open", "data-copied"]);
  if (node.localName === "log-view") return; // it fills itself
  if (afresh && node.matches("input, select") && node !== document.activeElement) queueValue(node, fresh.value);
  morphChildren(node, fresh, afresh);
}

// A select takes a value only once it has its options.
function queueValue(field, value) {
  queueMicrotask(() => (field.value = value));
}

function morphAttributes(node, fresh, usersOwn) {
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (usersOwn.includes(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
}

// A child with an id is matched by that. Others are matched in order, among those of their kind.
function morphChildren(node, fresh, afresh) {
  const spare = Map.groupBy([...node.childNodes].reverse(), kindOf);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(kindOf(child))?.pop(), child]);
  for (const unused of spare.values()) unused.forEach((child) => child.remove());
  let next = node.firstChild;
  for (const [old, child] of pairs) {
    while (old?.nodeType === Node.ELEMENT_NODE && next !== old && next.nodeType !== Node.ELEMENT_NODE) next = passOver(next);
    if (old && old === next) next = next.nextSibling;
    else node.insertBefore(old ?? child, next);
    if (old) morph(old, child, afresh);
  }
}

// Text gives way to an element, since an element that is moved loses its focus. It is put back when its turn comes.
function passOver(text) {
  const next = text.nextSibling;
  text.remove();
  return next;
}

function kindOf(node) {
  return `${node.nodeName}#${node.id ?? ""}`;
}
