// Loaded ahead of the page, so that a chosen theme is there from the first paint.
{
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    root.dataset.theme = (root.dataset.theme ?? system()) === "dark" ? "light" : "dark";
    if (root.dataset.theme === system()) localStorage.removeItem("theme");
    else localStorage.theme = root.dataset.theme;
  });
}
