// Swaps in fresh views, except while the reader types in a filter or selects text, or the page cannot be seen.
const isInUse = () => document.activeElement.matches("input") || !getSelection().isCollapsed;

async function refresh() {
  if (!document.hidden) {
    const views = await fetch("views").then((answer) => (answer.ok ? answer.text() : null)).catch(() => null);
    document.querySelector("#gone").hidden = views !== null;
    if (views !== null && !isInUse()) document.querySelector("main").innerHTML = views;
  }
  setTimeout(refresh, 2000);
}

setTimeout(refresh, 2000);
