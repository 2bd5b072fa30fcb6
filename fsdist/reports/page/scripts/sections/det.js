// The detection error trade-off: one kind of error against the other, as `rates.py` gives it.

const DET_TICKS = [0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95];
const USUAL_MOST_ERROR = 0.8;

/** The normal deviate of a share, by Tukey's lambda approximation. */
const deviate = (share) => 4.91 * (share ** 0.14 - (1 - share) ** 0.14);

/** No error and nothing but errors lie on the edges, past the shares that `trials` could show. */
function deviateAxis(trials, error) {
  const least = Math.min(0.5 / trials, 0.005);
  const isWhole = error > USUAL_MOST_ERROR;
  const most = isWhole ? 1 : USUAL_MOST_ERROR;
  const [low, high] = [least, Math.min(most, 1 - least)].map(deviate);
  const inner = DET_TICKS.filter((tick) => tick > (isWhole ? 5 : 2.5) * least && tick <= most);
  return {
    place: (share) => Math.max(0, (deviate(Math.min(share, 1 - least)) - low) / (high - low)),
    ticks: [0, ...inner, ...(isWhole ? [1] : [])],
    spell: (share) => `${figure(100 * share)}%`,
  };
}

function startDet(report) {
  if (!find("det")) return;
  const { curves, spoofs, live, errors } = report.tradeOff;
  // On volumes the reader's threshold cuts the quality, and these errors stay as they are.
  const tallies = report.tradeOff.tallies?.map((tally) => new Tally(report, tally));
  fill(
    find("det-legend"),
    curves.map(({ tone, label }) => swatch({ tone, label: printable(label) })),
  );
  report.follow(["threshold"], () => {
    const [missed, refused] = tallies?.map((tally) => tally.over(report.rows).share) ?? errors;
    const [x, y] = [deviateAxis(spoofs, missed), deviateAxis(live, refused)];
    const place = ([across, up]) => [x.place(across), 1 - y.place(up)];
    const equal = line(
      [0, 0.005, 0.01, 0.05, 0.2, 0.8, 1].map((error) => place([error, error])),
      "guide",
    );
    const lines = curves.map(({ points, tone }) => line(points.map(place), tone));
    const [cx, cy] = place([missed, refused]).map(at);
    const words = `${percent(missed)} missed, ${percent(refused)} refused`;
    const point = svg("circle", { class: "point", r: 6, cx, cy }, svg("title", {}, words));
    const label = "Live fingers refused against spoofs missed";
    fill(
      find("det"),
      plot({ x, y, label, kind: "square" }, svg("svg", { class: "clipped" }, equal, lines), point),
    );
    fill(find("det-point"), `The ring is the threshold: ${words}`);
  });
}
