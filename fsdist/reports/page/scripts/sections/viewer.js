// One scan in full, with keys to mark it and go on to the next.

const TOLD_ELSEWHERE = ["scan", "status", "reason", "accepted", "defect"];

function captioned(panel) {
  const caption = html("figcaption", {}, printable(panel.title), html("small", {}, panel.detail));
  const onclick = ({ currentTarget }) => currentTarget.classList.toggle("enlarged");
  return html("figure", { onclick, style: { "--aspect": panel.aspect } }, framed(panel), caption);
}

class Viewer {
  constructor(report) {
    this.report = report;
    this.dialog = find("viewer");
  }

  /** Show `row`. The arrows then move through `rows`, and `onClose` is told where they got to. */
  open(row, rows, onClose) {
    Object.assign(this, { rows, onClose });
    this.dialog.showModal();
    this.goTo(rows.indexOf(row));
    if (!this.isLeaving) history.pushState({ isViewer: true }, ""); // so that Back closes it
  }

  closed() {
    if (this.dialog.open || this.isLeaving) return;
    this.isLeaving = Boolean(history.state?.isViewer);
    if (this.isLeaving) return history.back();
    // The browser first restores its own scroll position.
    const row = this.rows[this.place];
    requestAnimationFrame(() => setTimeout(() => this.dialog.open || this.onClose(row)));
  }

  wentBack() {
    const wasLeaving = this.isLeaving;
    this.isLeaving = false;
    if (!wasLeaving) this.dialog.close();
    else if (this.dialog.open) history.pushState({ isViewer: true }, "");
    else this.closed();
  }

  /** Past the last scan it stays in view, but keys no longer mark it. */
  goTo(place) {
    const { report, rows } = this;
    this.isAtEnd = place >= rows.length;
    this.place = clamp(place, 0, rows.length - 1);
    const row = rows[this.place];
    const [outcome, pictures] = [report.outcomeOf(row), report.picturesOf(row)];
    find("viewer-end").hidden = !this.isAtEnd;
    fill(find("viewer-name"), report.names.text(row));
    fill(
      find("viewer-outcome"),
      swatch(outcome),
      html("small", {}, prose(`${outcome.meaning}. ${outcome.advice}`)),
    );
    fill(find("viewer-marks"), markButtons(report, row));
    fill(find("viewer-place"), `${count(this.place + 1)} of ${count(rows.length)}`);
    fill(find("viewer-pictures"), this.pictures(row));
    fill(find("viewer-facts"), this.facts(row));
    fill(find("command"), showCommand(report.store, report.names.word(row)));
    fill(find("copy"), "Copy");
    const keys = Object.entries(pictures?.legend ?? {}).map(([words, colour]) => {
      return html("span", { class: "stroke", style: { "--tone": colour } }, words);
    });
    fill(find("viewer-legend"), keys);
    find("viewer-key").hidden = !keys.length;
    this.dialog.scrollTop = 0;
  }

  pictures(row) {
    const { report } = this;
    const pictures = report.picturesOf(row);
    const problems = [report.columns.get("reason").text(row), pictures?.problem].filter(Boolean);
    const notes = pictures?.notes ?? (problems.length ? [] : [report.whyNoPictures]);
    const note = (kind) => (text) => text && html("p", { class: kind }, prose(printable(text)));
    return [
      problems.map(note("note problem")),
      pictures?.rows?.map((panels) => html("div", { class: "panels" }, panels.map(captioned))),
      notes.map(note("note")),
    ];
  }

  facts(row) {
    const columns = [...this.report.columns.values()].filter((column) => {
      return !TOLD_ELSEWHERE.includes(column.name) && column.text(row);
    });
    return columns.map((column) => {
      const bounds = this.report.limitOf(column);
      return html(
        "div",
        { title: column.description, class: this.isPast(column.name, row) ? "past" : null },
        html("dt", {}, column.heading, bounds && html("small", {}, bounds)),
        html("dd", {}, column.text(row)),
      );
    });
  }

  /** Whether a value is past its limit, with no other that makes up for it. */
  isPast(name, row) {
    const { limits, columns, alternatives } = this.report;
    const isWithin = (each) => {
      const { least = -Infinity, most = Infinity } = limits.get(each) ?? {};
      return columns.get(each)?.values[row] >= least && columns.get(each).values[row] <= most;
    };
    const sets = alternatives.filter((names) => names.includes(name));
    return (sets.length ? sets : [[name]]).some((names) => !names.some(isWithin));
  }

  stepBack() {
    this.goTo(this.isAtEnd ? this.place : this.place - 1);
  }

  mark(mark) {
    if (this.isAtEnd) return;
    this.report.marks.set(this.report.names.word(this.rows[this.place]), mark);
    if (mark) this.goTo(this.place + 1);
  }

  press(event) {
    const key = event.key?.toLowerCase();
    const action = {
      arrowleft: () => this.stepBack(),
      arrowright: () => this.goTo(this.place + 1),
      g: () => this.mark("good"),
      b: () => this.mark("bad"),
      u: () => this.mark(null),
      l: () => find("overlays").click(),
    }[key];
    if (!action || !this.dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat || key.startsWith("arrow")) action();
  }
}

function startViewer(report) {
  const viewer = (report.viewer = new Viewer(report));
  const { dialog } = viewer;
  history.replaceState(null, ""); // a reload closes the viewer
  addEventListener("popstate", () => viewer.wentBack());
  document.addEventListener("keydown", (event) => viewer.press(event));
  dialog.addEventListener("close", () => viewer.closed());
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  find("close").addEventListener("click", () => dialog.close());
  find("previous").addEventListener("click", () => viewer.stepBack());
  find("next").addEventListener("click", () => viewer.goTo(viewer.place + 1));
  find("overlays").addEventListener("change", ({ target }) => {
    dialog.classList.toggle("bare", !target.checked);
  });
  find("copy").addEventListener("click", async () => {
    getSelection().selectAllChildren(find("command"));
    await navigator.clipboard?.writeText(find("command").textContent);
    fill(find("copy"), navigator.clipboard ? "Copied" : "Selected");
  });
}
