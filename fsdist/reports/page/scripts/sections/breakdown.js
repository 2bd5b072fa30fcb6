// Outcomes for each value of a column that the reader picks.

const FEW_GROUPS = 12;
const MOST_GROUPS = 500;
const RANGES = 6;

/** Return each row's group as a number, NaN for none, and a way to name the groups. */
function grouping(column) {
  if (column.words) return { keys: column.values, name: (key) => column.spell(key) };
  if (new Set(column.sorted).size <= FEW_GROUPS) return { keys: column.values, name: String };
  // The cuts are rounded before they are used, so that a group is just what its name says.
  const { sorted } = column;
  const step = roundStep(
    (landmark(sorted, 0.9) - landmark(sorted, 0.1) || sorted.at(-1) - sorted[0]) / 100,
  );
  const rounded = (value) => Number((Math.ceil(value / step - 1e-9) * step).toPrecision(12));
  const places = Array.from({ length: RANGES - 1 }, (_, index) => (index + 1) / RANGES);
  const cuts = [...new Set(places.map((place) => rounded(landmark(sorted, place))))];
  const keys = column.values.map((value) => {
    return Number.isNaN(value) ? NaN : cuts.filter((cut) => cut <= value).length;
  });
  return { keys, name: (key) => spanned(cuts[key - 1], cuts[key]) };
}

function groupsOf(report, keys, tally) {
  const groups = new Map();
  for (const row of report.rows) {
    if (!groups.has(keys[row])) groups.set(keys[row], []);
    groups.get(keys[row]).push(row);
  }
  return Array.from(groups, ([key, rows]) => ({ key, rows, ...tally?.over(rows) }));
}

const GROUP_ORDERS = {
  worst: (one, other) => other.hits - one.hits || (other.share || 0) - (one.share || 0),
  rate: (one, other) => (other.share || 0) - (one.share || 0) || other.hits - one.hits,
  name: (one, other) => Number.isNaN(one.key) - Number.isNaN(other.key) || one.key - other.key,
};

function groupRow(report, column, { keys, name }, tally, { key, rows, hits, among, share }) {
  const label = Number.isNaN(key) ? "not given" : name(key);
  const has = (row) => keys[row] === key || Object.is(keys[row], key);
  const title = `${printable(column.label)}: ${label}`;
  const part = (what, test) => report.lister(`${title}, ${what}`, (row) => has(row) && test(row));
  const number = (onclick, text) => html("td", { class: "number", onclick }, among > 0 && text);
  const [counts] = countedByBin(rows, 1, () => 0, report.current);
  const choose = (place) =>
    part(report.outcomes[place].label, (row) => report.current[row] === place);
  const scores = rows.filter((row) => report.isScored(row)).map((row) => report.score.values[row]);
  return html(
    "tr",
    { onclick: report.lister(title, has) },
    html(
      "th",
      { scope: "row" },
      button({ class: Number.isNaN(key) ? "link faint" : "link" }, label),
    ),
    html("td", { class: "number" }, count(rows.length)),
    html("td", { class: "wide" }, stack(counts, report.outcomes, choose)),
    tally && [
      number(part(tally.label, tally.isHit), count(hits)),
      number(part(`each ${tally.whole}`, tally.isAmong), count(among)),
      number(part(tally.label, tally.isHit), percent(share)),
      html("td", { class: "number" }, report.score.spellMedian(median(scores))),
    ],
  );
}

function groupHeadings(report, column, tally) {
  const number = (text) => html("th", { class: "number" }, text);
  return [
    html("th", {}, column.heading),
    number(`All ${report.noun}s`),
    html("th", { class: "wide" }, "Outcomes"),
    tally &&
      [tally.label, `Of ${tally.whole}s`, "Share", `Median ${report.score.name}`].map(number),
  ];
}

function startBreakdown(report) {
  if (!find("breakdown")) return;
  const [choice, counting, order, more] = [
    "group-by",
    "group-tally",
    "group-order",
    "more-groups",
  ].map(find);
  const columns = report.groupings.map((name) => report.columns.get(name));
  const options = (all) => all.map(({ label }) => html("option", {}, printable(label)));
  fill(choice, options(columns));
  fill(counting, options(report.tallies));
  let shown = FEW_GROUPS;

  const draw = () => {
    const [column, tally] = [columns[choice.selectedIndex], report.tallies[counting.selectedIndex]];
    const grouped = grouping(column);
    const groups = groupsOf(report, grouped.keys, tally).sort(GROUP_ORDERS.name);
    if (tally) groups.sort(GROUP_ORDERS[order.value]);
    const rows = groups
      .slice(0, shown)
      .map((group) => groupRow(report, column, grouped, tally, group));
    fill(find("groups"), rows);
    fill(find("group-head"), groupHeadings(report, column, tally));
    fill(find("group-legend"), legend(report.outcomes, report.current));
    more.hidden = groups.length <= FEW_GROUPS;
    const others = shown > FEW_GROUPS ? "Show fewer" : "Show more";
    fill(more, `${count(rows.length)} of ${count(groups.length)} · ${others}`);
  };
  for (const select of [choice, counting, order]) select.addEventListener("change", draw);
  more.addEventListener("click", () => {
    shown = shown > FEW_GROUPS ? FEW_GROUPS : MOST_GROUPS;
    draw();
  });
  report.follow(["settled"], draw);
}
