// Outcomes for each value of a column that the reader picks.

const FEW_GROUPS = 12;
const MOST_GROUPS = 500;
const RANGES = 6;

/** Return each row's group as a number, NaN for none, and a way to name the groups. */
function grouping(column) {
  if (column.words || new Set(column.sorted).size <= FEW_GROUPS) {
    return { keys: column.values, name: (key) => column.spell(key) };
  }
  const cuts = Array.from({ length: RANGES }, (_, index) =>
    quantile(column.sorted, index / RANGES),
  );
  const starts = [...new Set(cuts)];
  const keys = column.values.map((value) => starts.findLast((start) => start <= value) ?? NaN);
  const name = (key) => {
    const next = starts[starts.indexOf(key) + 1];
    const end = next === undefined ? column.sorted.at(-1) : next;
    return `${column.spell(key)} to ${next === undefined ? "" : "under "}${column.spell(end)}`;
  };
  return { keys, name };
}

function groupsOf(report, keys) {
  const groups = new Map();
  for (const row of report.rows) {
    if (!groups.has(keys[row])) groups.set(keys[row], { key: keys[row], tally: [], scores: [] });
    const { tally, scores } = groups.get(keys[row]);
    tally[report.current[row]] = (tally[report.current[row]] ?? 0) + 1;
    if (report.isScored(row)) scores.push(report.score.values[row]);
  }
  const places = (names) => names.map((name) => report.outcomeNamed(name));
  const [concern = { hits: [], among: [] }] = report.tallies;
  const [hits, among] = [places(concern.hits), places(concern.among)];
  return Array.from(groups.values(), (group) => {
    const within = (outcomes) => sum(outcomes.map((outcome) => group.tally[outcome] ?? 0));
    return { ...group, hits: within(hits), rate: within(hits) / within(among) };
  });
}

const GROUP_ORDERS = {
  worst: (one, other) => other.hits - one.hits || (other.rate || 0) - (one.rate || 0),
  rate: (one, other) => (other.rate || 0) - (one.rate || 0) || other.hits - one.hits,
  name: () => 0,
};

function groupRow(report, column, { keys, name }, { key, tally, scores, hits, rate }) {
  const label = Number.isNaN(key) ? "not given" : name(key);
  const test = (row) => keys[row] === key || Object.is(keys[row], key);
  const onclick = () => report.list(`${printable(column.label)}: ${label}`, test);
  const median = report.score.spell(quantile(Float64Array.from(scores).sort(), 0.5) ?? NaN);
  return html(
    "tr",
    { onclick },
    html(
      "th",
      { scope: "row" },
      button({ class: Number.isNaN(key) ? "link faint" : "link" }, label),
    ),
    html("td", { class: "number" }, count(sum(tally))),
    html("td", { class: "wide" }, stack(tally, report.outcomes)),
    html("td", { class: "number" }, !Number.isNaN(rate) && count(hits)),
    html("td", { class: "number" }, !Number.isNaN(rate) && percent(rate)),
    html("td", { class: "number optional" }, median),
  );
}

function startBreakdown(report) {
  if (!find("breakdown")) return;
  const [choice, order, more] = [find("group-by"), find("group-order"), find("more-groups")];
  const columns = report.groupings.map((name) => report.columns.get(name));
  fill(
    choice,
    columns.map((column) => html("option", {}, printable(column.label))),
  );
  let shown = FEW_GROUPS;

  const draw = () => {
    const column = columns[choice.selectedIndex];
    const grouped = grouping(column);
    const byKey = (one, other) =>
      Number.isNaN(one.key) - Number.isNaN(other.key) || one.key - other.key;
    const groups = groupsOf(report, grouped.keys).sort(byKey).sort(GROUP_ORDERS[order.value]);
    const rows = groups.slice(0, shown).map((group) => groupRow(report, column, grouped, group));
    fill(find("groups"), rows);
    fill(find("group-heading"), column.heading);
    fill(find("group-legend"), legend(report.outcomes, report.current));
    more.hidden = groups.length <= FEW_GROUPS;
    const others = shown > FEW_GROUPS ? "Show fewer" : "Show more";
    fill(more, `${count(rows.length)} of ${count(groups.length)} · ${others}`);
  };
  choice.addEventListener("change", draw);
  order.addEventListener("change", draw);
  more.addEventListener("click", () => {
    shown = shown > FEW_GROUPS ? FEW_GROUPS : MOST_GROUPS;
    draw();
  });
  report.follow(["settled"], draw);
}
