// Pictures of scans, as `fsdist.drawing` made them, and the sections that show them in small.

const FEW_PICTURES = 12;
const FEW_PAIRS = 6;

function framed({ title, aspect, image, lines }) {
  const kind = image?.startsWith("data:image/png") ? "cells" : null;
  return html(
    "div",
    { class: "frame", style: { "--aspect": aspect } },
    image && html("img", { src: image, alt: title, class: kind }),
    lines && html("img", { src: lines, alt: image ? "" : title, class: image && "overlay" }),
  );
}

function thumbnail(report, row, { details, onclick }) {
  const { rows, thumbnail: [line, place] = [] } = report.picturesOf(row) ?? {};
  const name = report.names.text(row);
  return button(
    { class: "thumbnail", title: name, "data-row": row, onclick },
    html(
      "div",
      { class: "mount" },
      rows ? framed(rows[line][place]) : html("small", {}, "No picture"),
    ),
    details,
    html("small", { class: "name" }, html("bdi", {}, name)),
  );
}

/** The most confident first, with the outcomes taking turns. */
function worstFirst(report, rows) {
  const margin = (row) => Math.abs(report.score.values[row] - report.threshold);
  const taken = [];
  const turns = rows
    .toSorted((one, other) => margin(other) - margin(one))
    .map((row) => [(taken[report.current[row]] = (taken[report.current[row]] ?? 0) + 1), row]);
  return turns.sort(([one], [other]) => one - other).map(([, row]) => row);
}

function startGallery(report, { id, title, outcomes, isRanked }) {
  const belongs = report.having(outcomes);
  const { draw, reveal } = unfolding(find(id), FEW_PICTURES, () => {
    const pictured = report.pictured.filter(belongs);
    const rows = isRanked ? worstFirst(report, pictured) : pictured;
    const total = report.rows.filter(belongs).length;
    const all = button(
      { class: "link underlined", onclick: report.lister(title, belongs) },
      "List all",
    );
    const extent = [`Pictures of ${count(rows.length)} of ${count(total)}. `, all];
    fill(find(id).querySelector(".extent"), total ? extent : "There are none at this threshold.");
    return rows.map((row) => () => {
      const score = html("b", {}, report.score.text(row));
      const details = html("span", { class: "verdict" }, swatch(report.outcomeOf(row)), score);
      return thumbnail(report, row, {
        details,
        onclick: () => report.viewer.open(row, rows, reveal),
      });
    });
  });
  report.follow(["settled"], draw);
}

function startFindings(report) {
  if (!find("findings")) return;
  const rows = [...new Set(report.pairs.flatMap((pair) => pair.rows))].filter(
    (row) => row !== null,
  );
  const side = (row) => {
    if (row === null)
      return html("p", { class: "outside" }, `The other ${report.noun} is outside this report.`);
    const facts = report.identity.map((name) => report.columns.get(name).text(row)).filter(Boolean);
    const details = html("span", { class: "verdict" }, facts.join(" · "));
    return thumbnail(report, row, {
      details,
      onclick: () => report.viewer.open(row, rows, reveal),
    });
  };
  const { draw, reveal } = unfolding(find("findings"), FEW_PAIRS, () => {
    return report.pairs.map((pair) => () => {
      const score = report.columns.get("finding_score")?.text(pair.rows[0]);
      const caption = html(
        "figcaption",
        {},
        swatch(pair),
        score && html("small", {}, `score ${score}`),
      );
      return html("figure", { class: "card pair" }, caption, pair.rows.map(side));
    });
  });
  draw();
}
