// The buttons that give marks, and the files in which marks leave the page and come back.

const LABEL_OF_MARK = { good: "live", bad: "spoof" };
const CSV_ROW = /^(?:"((?:[^"]|"")*)"|([^,;\r\n]*))[,;]"?([^",;\r\n]*)/gm;

function markButtons(report, row) {
  const { marks, names, marking } = report;
  const choices = MARKS.map((mark) => {
    const onclick = (event) => {
      event.stopPropagation();
      marks.set(names.word(row), marks.of(row) === mark ? null : mark);
    };
    const state = { "data-row": row, "aria-pressed": marks.of(row) === mark };
    return button({ class: mark, title: marking.meaning, ...state, onclick }, mark);
  });
  return html("span", { class: "marks" }, choices);
}

function download(report, name, heading, cells) {
  const lines = cells.map(([scan, cell]) => `${scanCell(scan, report.rowOf)},${cell ?? ""}\r\n`);
  // Without the byte order mark, Excel garbles names that are not ASCII.
  const file = new Blob([`\ufeffscan,${heading}\r\n`, lines.join("")], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: name }).click();
}

function saveMarks(report) {
  const { marks, marking } = report;
  marks.recall();
  download(report, marking.isPart ? "marks-part.csv" : "marks.csv", "mark", [...marks.all()]);
  marks.noteSaved();
}

function saveLabels(report) {
  report.marks.recall();
  const marked = [...report.marks.all()].filter(([, mark]) => mark);
  download(
    report,
    "labels.csv",
    "label",
    marked.map(([scan, mark]) => [scan, LABEL_OF_MARK[mark]]),
  );
}

/** Take over the marks of a file that a report saved, and say what came of it. */
function loadMarks({ marks, rowOf }, text) {
  const [heading, ...lines] = Array.from(text.matchAll(CSV_ROW), ([, inQuotes, bare, mark]) => {
    return [inQuotes?.replaceAll('""', '"') ?? bare, mark.trim().toLowerCase()];
  });
  if (heading?.join() !== "scan,mark")
    return "That file does not begin with the columns scan and mark.";
  let loaded = 0;
  for (const [cell, mark] of lines) {
    const scan = [cell, cell.replace(/^('|\.\/)/, "")].find((name) => rowOf.has(name));
    if (scan === undefined || !["", ...MARKS].includes(mark)) continue;
    marks.set(scan, mark || null);
    loaded++;
  }
  const rest = lines.length - loaded;
  const others = ` Left out: ${counted(rest, "row")} with another scan or another mark.`;
  return `Loaded ${counted(loaded, "mark")}.${rest ? others : ""}`;
}

function markNotes({ marks, marking, rowOf, noun }) {
  const [changes, outdated] = [marks.changes(), marks.changes(false)];
  const unsaved = changes.filter(([, item]) => !item.isSaved).length;
  const outside = changes.filter(([scan]) => !rowOf.has(scan)).length;
  const inStore = Object.values(marking.elsewhere).filter(([rank]) => rank in MARKS).length;
  const restore = () => outdated.forEach(([scan, { mark }]) => marks.set(scan, mark));
  return [
    marks.unkept.size && "This browser keeps no marks, so save them before you leave the page.",
    unsaved && `Not yet saved: ${counted(unsaved, "mark")}.`,
    outside && `The file will also hold ${counted(outside, "mark")} made here on other ${noun}s.`,
    inStore &&
      `The store has ${counted(inStore, "mark")} on ${noun}s outside this report, ` +
        "which the file leaves out.",
    outdated.length && [
      `Newer marks in the store replaced ${count(outdated.length)} of this browser's. `,
      button({ class: "link underlined", onclick: restore }, "Use the browser's"),
    ],
  ]
    .filter(Boolean)
    .map((note) => html("p", {}, note));
}

function startMarking(report) {
  const marks = (report.marks = new Marks(report));
  for (const change of ["storage", "focus"]) addEventListener(change, () => marks.recall());
  addEventListener("beforeunload", (event) => {
    if ([...marks.unkept.values()].some((item) => !item.isSaved)) event.preventDefault();
  });
  find("save").addEventListener("click", () => saveMarks(report));
  find("save-labels")?.addEventListener("click", () => saveLabels(report));
  find("load").addEventListener("click", () => find("marks-file").click());
  find("marks-file").addEventListener("change", async ({ target }) => {
    fill(find("loaded"), loadMarks(report, await target.files[0].text()));
    target.value = "";
  });
  report.follow(["marks"], () => {
    const { size } = marks.all();
    for (const id of ["save", "save-labels"]) find(id)?.toggleAttribute("disabled", !size);
    fill(find("save"), size ? `Save ${counted(size, "mark")}` : "Save marks");
    fill(find("mark-notes"), markNotes(report));
    for (const choice of document.querySelectorAll(".marks button")) {
      choice.ariaPressed = marks.of(Number(choice.dataset.row)) === choice.className;
    }
  });
}
