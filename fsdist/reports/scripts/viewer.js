// One scan in full, with keys to mark it and go on to the next.

class Viewer {
  constructor(report) {
    this.report = report;
    this.dialog = find("viewer");
  }

  /** Show `row`. The arrows then move through `rows`. */
  open(row, rows) {
    this.rows = rows;
    this.goTo(rows.indexOf(row));
    this.dialog.showModal();
  }

  goTo(place) {
    if (place < 0 || place >= this.rows.length) return;
    const { report } = this;
    const row = this.rows[place];
    const outcome = report.outcomeOf(row);
    this.place = place;
    fill(find("viewer-name"), report.names.text(row));
    fill(find("viewer-outcome"), swatch(outcome), html("small", {}, outcome.meaning));
    fill(find("viewer-marks"), report.marks.buttons(row));
    fill(find("viewer-place"), `${count(place + 1)} of ${count(this.rows.length)}`);
    fill(find("viewer-pictures"), this.pictures(row));
    fill(find("viewer-facts"), this.facts(row));
    fill(find("command"), showCommand(report.store, report.names.word(row)));
    fill(find("copy"), "Copy");
    find("viewer-key").hidden = !find("viewer-pictures").querySelector("img");
  }

  pictures(row) {
    const { report } = this;
    const pictures = report.picturesOf(row);
    const reason = report.columns.get("reason").text(row);
    const problems = [reason, pictures?.problem].filter(Boolean);
    const notes = pictures?.notes ?? (problems.length ? [] : [report.whyNoPictures]);
    return [
      problems.map((problem) => html("p", { class: "note problem" }, prose(printable(problem)))),
      pictures?.sections && volumeFigures(pictures),
      pictures?.print && printFigure(pictures),
      notes.map((note) => html("p", { class: "note" }, prose(note))),
    ];
  }

  facts(row) {
    const told = ["scan", "status", "reason", "accepted", "defect"];
    const columns = [...this.report.columns.values()].filter((column) => {
      return !told.includes(column.name) && column.text(row);
    });
    return columns.map((column) => {
      const limit = this.report.limits.get(column.name);
      const isFloor = this.report.floors.includes(column.name);
      const isPast = isFloor ? column.values[row] < limit : column.values[row] > limit;
      const bound = limit !== undefined && `${isFloor ? "at least" : "at most"} ${figure(limit)}`;
      return html(
        "div",
        { title: column.description, class: isPast ? "past" : null },
        html("dt", {}, column.heading, bound && html("small", {}, bound)),
        html("dd", {}, column.text(row)),
      );
    });
  }

  markAndGoOn(mark) {
    this.report.marks.set(this.rows[this.place], mark);
    this.goTo(this.place + 1);
  }

  press(event) {
    const action = {
      arrowleft: () => this.goTo(this.place - 1),
      arrowright: () => this.goTo(this.place + 1),
      g: () => this.markAndGoOn("good"),
      b: () => this.markAndGoOn("bad"),
      u: () => this.report.marks.set(this.rows[this.place], null),
      l: () => find("overlays").click(),
    }[event.key.toLowerCase()];
    if (action && this.dialog.open && !(event.ctrlKey || event.metaKey || event.altKey)) {
      event.preventDefault();
      action();
    }
  }
}

function startViewer(report) {
  const viewer = (report.viewer = new Viewer(report));
  const { dialog } = viewer;
  document.addEventListener("keydown", (event) => viewer.press(event));
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  find("close").addEventListener("click", () => dialog.close());
  find("previous").addEventListener("click", () => viewer.goTo(viewer.place - 1));
  find("next").addEventListener("click", () => viewer.goTo(viewer.place + 1));
  find("overlays").addEventListener("change", ({ target }) => {
    dialog.classList.toggle("bare", !target.checked);
  });
  find("copy").addEventListener("click", async () => {
    getSelection().selectAllChildren(find("command"));
    await navigator.clipboard.writeText(find("command").textContent);
    fill(find("copy"), "Copied");
  });
}
