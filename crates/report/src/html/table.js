// A table that sorts, filters and pages its rows, so that only one page of them is ever laid out.
// A cell is its text, or its text and the number that it sorts by.
customElements.define("data-table", class extends HTMLElement {
  static PAGE = 25;
  // Kept by the headings, so that a table that a live page replaces stays as the reader left it.
  static views = new Map();

  connectedCallback() {
    const { PAGE, views } = this.constructor;
    const { headings, rows } = JSON.parse(this.dataset.json);
    const name = headings.join();
    const view = views.get(name) ?? { column: null, descending: false, filter: "", page: 0 };
    views.set(name, view);

    const make = (tag, properties, ...children) => {
      const element = Object.assign(document.createElement(tag), properties);
      element.append(...children);
      return element;
    };
    const change = (changes) => {
      Object.assign(view, { page: 0 }, changes);
      draw();
    };
    const text = (cell) => (Array.isArray(cell) ? cell[0] : cell);
    const isNumber = (column) => headings[column].startsWith(">");
    const className = (column) => (isNumber(column) ? "number" : "");
    const byText = new Intl.Collator("en", { numeric: true }).compare;
    const byNumber = (left, right) => (left[1] ?? -Number.MAX_VALUE) - (right[1] ?? -Number.MAX_VALUE);

    const heads = headings.map((heading, column) => {
      const onclick = () => change({ column, descending: view.column === column ? !view.descending : isNumber(column) });
      return make("th", { className: className(column) }, make("button", { onclick }, heading.replace(/^>/, "")));
    });
    const body = make("tbody", {});
    const place = make("span", {});
    const back = make("button", { onclick: () => change({ page: view.page - 1 }) }, "Previous");
    const forward = make("button", { onclick: () => change({ page: view.page + 1 }) }, "Next");
    const filter = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter", value: view.filter });
    filter.oninput = () => change({ filter: filter.value });

    const draw = () => {
      const wanted = view.filter.toLowerCase();
      const shown = rows.filter((row) => !wanted || row.some((cell) => text(cell).toLowerCase().includes(wanted)));
      if (view.column !== null) {
        const [order, sign] = [isNumber(view.column) ? byNumber : byText, view.descending ? -1 : 1];
        shown.sort((left, right) => sign * order(left[view.column], right[view.column]));
      }
      view.page = Math.max(0, Math.min(view.page, Math.ceil(shown.length / PAGE) - 1));
      const [first, end] = [view.page * PAGE, Math.min((view.page + 1) * PAGE, shown.length)];
      const cells = (row) => row.map((cell, column) => make("td", { className: className(column) }, text(cell)));
      body.replaceChildren(...shown.slice(first, end).map((row) => make("tr", {}, ...cells(row))));
      const direction = view.descending ? "descending" : "ascending";
      heads.forEach((head, column) => (head.ariaSort = column === view.column ? direction : null));
      place.textContent = `${Math.min(first + 1, end)} to ${end} of ${shown.length.toLocaleString("en")}`;
      [back.disabled, forward.disabled] = [first === 0, end === shown.length];
    };
    const controls = rows.length > PAGE || view.filter ? [make("nav", {}, filter, place, back, forward)] : [];
    this.replaceChildren(...controls, make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body));
    draw();
  }
});
