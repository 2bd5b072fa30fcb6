// Every scan, a page at a time.

const PAGE_ROWS = 25;

/** What is missing comes last, whichever way the order runs. */
function ordered(rows, values, direction) {
  const keys = values.map((value) => {
    return Number.isNaN(value)
      ? Infinity
      : clamp(direction * value, -Number.MAX_VALUE, Number.MAX_VALUE);
  });
  return rows.slice().sort((one, other) => keys[one] - keys[other] || one - other);
}

class Table {
  constructor(report) {
    this.report = report;
    this.shown = new Set(report.shownColumns);
    this.sort = { column: report.score.isEmpty ? report.names : report.score, direction: 1 };
    this.sorted = null;
    this.page = 0;
  }

  get columns() {
    return [...this.report.columns.values()].filter(({ name }) => this.shown.has(name));
  }

  sortBy(column) {
    this.sort = { column, direction: column === this.sort.column ? -this.sort.direction : 1 };
    this.sorted = null;
    this.select();
    this.turnTo(0);
    find("head").querySelector("[aria-sort] button").focus();
  }

  /** Work out which rows are wanted, and return whether they are others than before. */
  select() {
    const { report, sort, rows: before } = this;
    const mayChange = [report.outcome, report.marks.column].includes(sort.column);
    if (mayChange || !this.sorted)
      this.sorted = ordered(report.rows, sort.column.values, sort.direction);
    this.search = searched(report, find("search").value);
    this.rows = this.sorted.filter(this.search.test);
    if (report.filter) this.rows = this.rows.filter(report.filter.test);
    if (find("only-pictured")?.checked)
      this.rows = this.rows.filter((row) => report.picturesOf(row));
    return (
      before?.length !== this.rows.length || before.some((row, place) => row !== this.rows[place])
    );
  }

  heading(column) {
    const direction = this.sort.direction > 0 ? "ascending" : "descending";
    const attributes = {
      scope: "col",
      "aria-sort": column === this.sort.column ? direction : null,
      title: column.description,
      class: column.words ? null : "number",
    };
    return html(
      "th",
      attributes,
      button({ class: "link", onclick: () => this.sortBy(column) }, column.heading),
    );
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
      { onclick: () => report.viewer.open(row, this.rows, (last) => this.reveal(last)) },
      html("th", { scope: "row" }, button({ class: kind, title: name }, html("bdi", {}, name))),
      html("td", {}, swatch(report.outcomeOf(row))),
      html("td", {}, markButtons(report, row)),
      columns.map(cell),
    );
  }

  reveal(row) {
    const place = this.rows.indexOf(row);
    if (place < 0) return;
    this.turnTo(Math.floor(place / PAGE_ROWS));
    const line = find("body").children[place % PAGE_ROWS];
    line.classList.add("last-seen");
    line.querySelector("button").focus();
  }

  turnTo(page) {
    const { report, rows, columns, search } = this;
    this.page = clamp(page, 0, Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1));
    const start = this.page * PAGE_ROWS;
    const end = Math.min(start + PAGE_ROWS, rows.length);
    const fixed = [report.names, report.outcome, report.marks.column];
    fill(
      find("head"),
      [...fixed, ...columns].map((column) => this.heading(column)),
    );
    fill(
      find("body"),
      Array.from(rows.subarray(start, end), (row) => this.line(row, columns)),
    );
    const range = `${count(start + 1)}–${count(end)} of ${count(rows.length)}`;
    const none = search.problem ? "The search was not understood" : `No ${report.noun} matches`;
    fill(find("range"), rows.length ? range : none);
    find("search").ariaInvalid = Boolean(search.problem);
    fill(
      find("search-notes"),
      search.problem && html("p", { class: "note problem" }, `Not understood. ${search.problem}`),
      search.notes.map((note) => html("p", { class: "note" }, prose(note))),
    );
    find("earlier").disabled = start === 0;
    find("later").disabled = end === rows.length;
    find("filter").hidden = !report.filter;
    const trial = report.isMoved ? `, at the threshold of ${report.threshold}` : "";
    fill(find("filter"), `${report.filter?.label}${trial} ✕`);
  }

  columnChoice(column) {
    const onchange = ({ target }) => {
      this.shown[target.checked ? "add" : "delete"](column.name);
      this.turnTo(this.page);
    };
    const checked = this.shown.has(column.name) ? "" : null;
    const box = html("input", { type: "checkbox", checked, onchange });
    return html("label", { title: printable(column.name) }, box, column.heading);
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
  find("only-pictured")?.addEventListener("change", () => report.announce("search"));
  find("filter").addEventListener("click", () => {
    report.filter = null;
    report.announce("search");
  });
  report.addEventListener("filter", () => {
    find("search").value = "";
    if (find("only-pictured")) find("only-pictured").checked = false;
  });
  report.follow(["filter", "search", "settled"], () => {
    table.select();
    table.turnTo(0);
  });
  report.follow(["marks"], () => table.select() && table.turnTo(table.page));

  // The counts that Python wrote name their rows by a column and its values.
  for (const link of document.querySelectorAll("[data-column]")) {
    const { column: name, label, value } = link.dataset;
    const column =
      name === "_outcome" ? report.outcome : (report.derived.get(name) ?? report.columns.get(name));
    const wanted = (column.synonyms ?? column.words)?.indexOf(value) ?? Number(value);
    link.addEventListener(
      "click",
      report.lister(label, (row) => column.values[row] === wanted),
    );
  }
}
