// The scores of each kind of scan, and a threshold to drag across them.

const SCORE_BINS = 50;
const SCORE_AXIS = linearAxis(0, 100);

function scoredLanes(report) {
  const lanes = report.laneOrder.map((name) => ({ name, rows: [] }));
  const byRank = report.lanes.words.map((word) => lanes.find((lane) => lane.name === word));
  for (const row of report.rows) {
    if (report.isScored(row)) byRank[report.lanes.values[row]]?.rows.push(row);
  }
  return lanes.filter((lane) => lane.rows.length);
}

function laneChart(report, { name, rows }) {
  const width = 100 / SCORE_BINS;
  const binOf = (row) => Math.min(Math.floor(report.score.values[row] / width), SCORE_BINS - 1);
  const describe = (bin) => `${report.score.label} ${bin * width} to ${(bin + 1) * width}`;
  const tallies = tallied(rows, SCORE_BINS, binOf, report.current);
  const choose = (bin) => {
    const chosen = new Set(rows.filter((row) => binOf(row) === bin));
    report.list(`${printable(name)}, ${describe(bin)}`, (row) => chosen.has(row));
  };
  const tallest = Math.max(...tallies.map(sum));
  const passing = rows.filter((row) => report.passes(row)).length;
  return html(
    "div",
    { class: "lane" },
    html("div", { class: "name" }, printable(name), html("small", {}, count(rows.length))),
    plot(
      { x: { ...SCORE_AXIS, spell: null }, label: `${report.score.label} of ${name}` },
      bars(tallies, report.outcomes, { tallest, describe, choose }),
      upright(report.threshold / 100, "cut"),
    ),
    html(
      "div",
      { class: "rate" },
      percent(passing / rows.length),
      html("small", {}, report.passWord),
    ),
  );
}

function tile(report, label, test, note) {
  const number = report.rows.filter(test).length;
  return button(
    { class: "tile", disabled: number ? null : "", onclick: () => report.list(label, test) },
    html("b", {}, count(number)),
    html("span", {}, label),
    html("small", {}, note(number)),
  );
}

function thresholdTiles(report) {
  const tiles = report.tallies.map(({ label, hits, among }) => {
    const [isHit, isAmong] = [hits, among].map((names) => {
      return report.outcomes.map((outcome) => names.includes(outcome.name));
    });
    const all = report.current.filter((outcome) => isAmong[outcome]).length;
    const note = (number) => `${percent(number / all)} of ${count(all)}`;
    return all > 0 && tile(report, label, (row) => isHit[report.current[row]], note);
  });
  const changed = (row) => report.current[row] !== report.stored[row];
  tiles.push(tile(report, "Changed", changed, () => `from the threshold of ${report.passMark}`));
  if (report.marks.byRow.size) {
    const disagrees = (row) => {
      const mark = report.marks.of(row);
      return mark && report.isScored(row) && report.passes(row) !== (mark === "good");
    };
    const note = () => `of ${count(report.marks.byRow.size)} marked`;
    tiles.push(tile(report, "Against your marks", disagrees, note));
  }
  return tiles;
}

function startThreshold(report) {
  if (!find("threshold")) return;
  const [slider, number] = [find("slider"), find("threshold-number")];
  for (const input of [slider, number]) {
    input.addEventListener("input", () => {
      if (input.validity.valid && input.value !== "") report.moveThreshold(input.valueAsNumber);
    });
  }
  find("reset").addEventListener("click", () => report.moveThreshold(report.passMark));

  const lanes = scoredLanes(report);
  find("lanes").style.setProperty("--lanes", lanes.length);
  report.follow(["threshold"], () => {
    slider.value = report.threshold;
    if (number.valueAsNumber !== report.threshold) number.value = report.threshold;
    find("reset").hidden = !report.isMoved;
    fill(find("reset"), `Trying ${report.threshold} · Reset`);
    fill(
      find("lanes"),
      lanes.map((lane) => laneChart(report, lane)),
    );
  });
  report.follow(["threshold", "marks"], () => fill(find("tiles"), thresholdTiles(report)));
}
