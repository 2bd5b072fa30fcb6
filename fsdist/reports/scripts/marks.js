// The reader's own good and bad marks. They outlast a reload, and leave the page only as a file.

const MARKS = ["good", "bad"];

class Marks {
  constructor(report) {
    this.report = report;
    this.byRow = new Map();
    const given = report.columns.get("mark");
    for (const row of given?.words ? report.rows : []) {
      if (MARKS.includes(given.word(row))) this.byRow.set(row, given.word(row));
    }
    this.changes = new Map(this.recall());
    for (const [scan, mark] of this.changes) {
      if (report.rowOf.has(scan)) this.put(report.rowOf.get(scan), mark);
    }
  }

  of(row) {
    return this.byRow.get(row);
  }

  put(row, mark) {
    if (MARKS.includes(mark)) this.byRow.set(row, mark);
    else this.byRow.delete(row);
  }

  /** Give the scan a mark, or with `null` take it away. */
  set(row, mark) {
    this.put(row, mark);
    this.changes.set(this.report.names.word(row), mark);
    this.remember();
    this.report.announce("marks");
  }

  recall() {
    try {
      return JSON.parse(localStorage.getItem(this.report.key)) ?? [];
    } catch {
      return []; // a browser may deny storage to a file
    }
  }

  remember() {
    try {
      localStorage.setItem(this.report.key, JSON.stringify([...this.changes]));
    } catch {
      window.onbeforeunload = (event) => event.preventDefault();
    }
  }

  save() {
    const { names, rowOf } = this.report;
    const lines = [...this.byRow]
      .sort(([one], [other]) => one - other)
      .map(([row, mark]) => `${scanCell(names.word(row), rowOf)},${mark}\r\n`);
    // Without the byte order mark, Excel garbles names that are not ASCII.
    const file = new Blob(["\ufeffscan,mark\r\n", lines.join("")], { type: "text/csv" });
    html("a", { href: URL.createObjectURL(file), download: "marks.csv" }).click();
    window.onbeforeunload = null;
  }

  buttons(row) {
    const choices = MARKS.map((mark) => {
      const onclick = (event) => {
        event.stopPropagation();
        this.set(row, this.of(row) === mark ? null : mark);
      };
      const pressed = { "aria-pressed": this.of(row) === mark };
      return button({ class: mark, "data-row": row, ...pressed, onclick }, mark);
    });
    return html("span", { class: "marks" }, choices);
  }
}

function startMarks(report) {
  const marks = (report.marks = new Marks(report));
  find("save").addEventListener("click", () => marks.save());
  report.follow(["marks"], () => {
    find("save").disabled = !marks.byRow.size;
    fill(
      find("save"),
      marks.byRow.size ? `Save ${counted(marks.byRow.size, "mark")}` : "Save marks",
    );
    for (const choice of document.querySelectorAll(".marks button")) {
      choice.ariaPressed = marks.of(Number(choice.dataset.row)) === choice.className;
    }
  });
}
