// Copies a command when it is pressed.
const SHOWN = 1200;

async function copy(button) {
  const code = button.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    return "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    return "Selected";
  }
}

addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  document.getElementById("announced").textContent = button.dataset.copied = await copy(button);
  setTimeout(() => delete button.dataset.copied, SHOWN);
});
