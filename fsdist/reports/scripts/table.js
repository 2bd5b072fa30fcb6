// Every scan, a page at a time.

const PAGE_ROWS = 25;

class Table {
  constructor(report) {
    this.report = report;
    this.shown = new Set(report.shownColumns);
    this.sort = { name: report.score.isEmpty ? "scan" : report.score.name, direction: 1 };
    this.sorted = null;
    this.page = 0;
  }

  get columns() {
    return [...this.report.columns.values()].filter(({ name }) => this.shown.has(name));
  }

  sortValues(name) {
    const { report } = this;
    if (name === "_outcome") return report.current;
    if (name !== "_mark") return report.columns.get(name).values;
    return Array.from(report.rows, (row) => MARKS.indexOf(report.marks.of(row)) + 1 || NaN);
  }

  sortBy(name) {
    this.sort = { name, direction: name === this.sort.name ? -this.sort.direction : 1 };
    this.sorted = null;
    this.select();
    find("head").querySelector("[aria-sort] button").focus();
  }

  /** Work out which rows are wanted, and show the first page of them. */
  select() {
    const { report, sort } = this;
    this.sorted ??= ordered(report.rows, this.sortValues(sort.name), sort.direction);
    let rows = report.filter ? this.sorted.filter(report.filter.test) : this.sorted;
    if (find("only-pictured")?.checked) rows = rows.filter((row) => report.picturesOf(row));
    this.rows = matching(report, rows, find("search").value);
    this.turnTo(0);
  }

  heading(name, label, attributes = {}) {
    const order =
      name === this.sort.name ? ["descending", , "ascending"][this.sort.direction + 1] : null;
    const control = button({ class: "link", onclick: () => this.sortBy(name) }, label);
    return html("th", { scope: "col", "aria-sort": order, ...attributes }, control);
  }

  line(row, columns) {
    const { report } = this;
    const kind = report.picturesOf(row) ? "link pictured" : "link";
    const cell = (column) => {
      const text = column.text(row);
      return html("td", column.words ? { title: text } : { class: "number" }, text);
    };
    const name = report.names.text(row);
    return html(
      "tr",
      { onclick: () => report.viewer.open(row, this.rows) },
      html("th", { scope: "row" }, button({ class: kind, title: name }, html("bdi", {}, name))),
      html("td", {}, swatch(report.outcomeOf(row))),
      html("td", {}, report.marks.buttons(row)),
      columns.map(cell),
    );
  }

  turnTo(page) {
    const { report, rows, columns } = this;
    const [start, end] = [page * PAGE_ROWS, Math.min((page + 1) * PAGE_ROWS, rows.length)];
    this.page = page;
    const headings = columns.map((column) => {
      const attributes = { title: column.description, class: column.words ? null : "number" };
      return this.heading(column.name, column.heading, attributes);
    });
    const fixed = { scan: "Scan", _outcome: "Outcome", _mark: "Your mark" };
    fill(
      find("head"),
      Object.entries(fixed).map((each) => this.heading(...each)),
      headings,
    );
    fill(
      find("body"),
      Array.from(rows.subarray(start, end), (row) => this.line(row, columns)),
    );
    const range = `${count(start + 1)}–${count(end)} of ${count(rows.length)}`;
    fill(find("range"), rows.length ? range : "No scan matches");
    find("earlier").disabled = start === 0;
    find("later").disabled = end === rows.length;
    find("filter").hidden = !report.filter;
    fill(find("filter"), `${report.filter?.label} ✕`);
  }

  columnChoice(column) {
    const onchange = ({ target }) => {
      this.shown[target.checked ? "add" : "delete"](column.name);
      this.turnTo(this.page);
    };
    const checked = this.shown.has(column.name) ? "" : null;
    return html(
      "label",
      {},
      html("input", { type: "checkbox", checked, onchange }),
      column.heading,
    );
  }
}

function startTable(report) {
  const table = new Table(report);
  const choices = [...report.columns.values()].filter(
    (each) => each !== report.names && !each.isEmpty,
  );
  fill(
    find("column-choices"),
    choices.map((column) => table.columnChoice(column)),
  );
  find("earlier").addEventListener("click", () => table.turnTo(table.page - 1));
  find("later").addEventListener("click", () => table.turnTo(table.page + 1));
  find("search").addEventListener("input", () => report.announce("search"));
  find("only-pictured")?.addEventListener("change", () => table.select());
  find("filter").addEventListener("click", () => {
    report.filter = null;
    table.select();
  });
  report.addEventListener("filter", () => (find("search").value = ""));
  report.addEventListener("settled", () => {
    if (table.sort.name === "_outcome") table.sorted = null;
  });
  report.follow(["filter", "search", "settled"], () => table.select());

  for (const card of document.querySelectorAll("[data-outcome]")) {
    const outcome = report.outcomeNamed(card.dataset.outcome);
    card.addEventListener("click", () => {
      report.list(report.outcomes[outcome].label, (row) => report.stored[row] === outcome);
    });
  }
}
