// The scores of each kind of scan, and a threshold to drag across them.

const SCORE_BINS = 50;
const SCORE_AXIS = linearAxis(0, 100);

function scoredLanes(report) {
  const { values } = report.derived.get("_lane");
  const lanes = report.lanes.map((name) => ({ name: printable(name), rows: [] }));
  for (const row of report.rows) if (report.isScored(row)) lanes[values[row]].rows.push(row);
  return lanes
    .map((lane, place) => ({
      ...lane,
      has: (row) => values[row] === place && report.isScored(row),
    }))
    .filter((lane) => lane.rows.length);
}

function laneChart(report, { name, rows, has }) {
  const { score, passing } = report;
  const width = 100 / SCORE_BINS;
  const binOf = (row) => clamp(Math.floor(score.values[row] / width), 0, SCORE_BINS - 1);
  const describe = (bin) =>
    `${score.label} ${spanned(bin * width, (bin + 1) * width, bin === SCORE_BINS - 1)}`;
  const counts = countedByBin(rows, SCORE_BINS, binOf, report.current);
  const choose = (bin) =>
    report.list(`${name}, ${describe(bin)}`, (row) => has(row) && binOf(row) === bin);
  const tallest = Math.max(...counts.map(sum));
  const listPassing = report.lister(
    `${name}, ${passing.label}`,
    (row) => has(row) && passing.isHit(row),
  );
  return html(
    "div",
    { class: "lane" },
    button(
      { class: "link name", onclick: report.lister(name, has) },
      html("span", {}, name),
      html("small", {}, count(rows.length)),
    ),
    plot(
      { x: { ...SCORE_AXIS, spell: null }, label: `${score.label} of ${name}` },
      bars(counts, report.outcomes, { tallest, describe, choose }),
      upright(report.threshold / 100, "cut"),
    ),
    button(
      { class: "link rate", onclick: listPassing },
      html("span", {}, percent(passing.over(rows).share)),
      html("small", {}, passing.label),
    ),
  );
}

function tile(report, label, test, note) {
  const number = report.rows.filter(test).length;
  return button(
    { class: "tile", disabled: number ? null : "", onclick: report.lister(label, test) },
    html("b", {}, count(number)),
    html("span", {}, label),
    html("small", {}, note),
  );
}

function thresholdTiles(report) {
  const { rows, marks, passing } = report;
  const tiles = report.tallies.map((tally) => {
    const { among, share } = tally.over(rows);
    return tile(
      report,
      tally.label,
      tally.isHit,
      `${percent(share)} of ${counted(among, tally.whole)}`,
    );
  });
  const changed = (row) => report.current[row] !== report.stored[row];
  tiles.push(tile(report, "Changed", changed, `from the threshold of ${report.passMark}`));
  const isMarked = (row) => marks.of(row) && passing.isAmong(row);
  const marked = rows.filter(isMarked).length;
  const disagrees = (row) => isMarked(row) && passing.isHit(row) !== (marks.of(row) === "good");
  if (marked)
    tiles.push(tile(report, "Against your marks", disagrees, `of ${count(marked)} marked`));
  return tiles;
}

function startThreshold(report) {
  if (!find("threshold")) return;
  const [slider, number] = [find("slider"), find("threshold-number")];
  for (const input of [slider, number]) {
    input.addEventListener("input", () => {
      if (input.value !== "") report.moveThreshold(clamp(input.valueAsNumber, 0, 100));
    });
  }
  number.addEventListener("change", () => (number.value = report.threshold));
  find("reset").addEventListener("click", () => report.moveThreshold(report.passMark));

  const lanes = scoredLanes(report);
  find("lanes").style.setProperty("--lanes", lanes.length);
  report.follow(["threshold"], () => {
    slider.value = report.threshold;
    if (
      number.value === ""
        ? document.activeElement !== number
        : number.valueAsNumber !== report.threshold
    )
      number.value = report.threshold;
    find("reset").hidden = !report.isMoved;
    fill(find("reset"), `Trying ${report.threshold} · Reset`);
    fill(
      find("lanes"),
      lanes.map((lane) => laneChart(report, lane)),
    );
  });
  report.follow(["threshold", "marks"], () => fill(find("tiles"), thresholdTiles(report)));
}
