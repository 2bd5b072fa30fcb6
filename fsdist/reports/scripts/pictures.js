// Scans with their layers or pores drawn on, as `pictures.py` describes them.

const COLUMN_VOXELS = 3;
const FEW_PICTURES = 12;
const WIDE_SECTION = 2.2; // times its depth
const SECTION_SHAPES = [1.4, 2.8]; // one that is narrower or wider is stretched, to be readable
const LEAST_MOTION_UM = 20; // so that the noise of a steady scan looks flat

const columnCentre = (index, voxels) => (COLUMN_VOXELS * (index + 0.5)) / voxels;

function framed(source, label, aspect, ...overlays) {
  return html(
    "div",
    { class: "frame", style: { "aspect-ratio": aspect } },
    html("img", { src: source, alt: label }),
    svg("svg", { class: "overlay" }, overlays),
  );
}

function sectionPicture({ title, image, voxels, extent, layers }, deadZone) {
  const [width, depth] = voxels;
  const lines = Object.entries(layers).map(([name, depths]) => {
    const place = (z, index) => z !== null && [columnCentre(index, width), (z + 0.5) / depth];
    return line(depths.map(place), name);
  });
  const zone =
    deadZone > 0 &&
    line(
      [
        [0, deadZone / depth],
        [1, deadZone / depth],
      ],
      "dead-zone",
    );
  return framed(image, title, clamp(extent[0] / extent[1], ...SECTION_SHAPES), zone, lines);
}

function printPicture({ title = "The print", image, pixels, pores }) {
  const [width, height] = pixels;
  const radius = Math.max(3, width / 200);
  const ring = `a${radius} ${radius} 0 1 0 0.01 0`;
  const rings = (pores ?? []).map(
    ([row, column]) => `M${column + 0.5} ${row + 0.5 - radius}${ring}`,
  );
  const path = svg("path", { class: "pores", d: rings.join("") });
  const marked = svg("svg", { viewBox: `0 0 ${width} ${height}` }, path);
  const frame = framed(image, title, width / height, marked);
  frame.style.setProperty("--aspect", width / height);
  return frame;
}

function motionChart(motion, bscans) {
  const reach = 1.1 * Math.max(LEAST_MOTION_UM, ...motion.map(Math.abs));
  const [x, upwards] = [linearAxis(0, bscans), linearAxis(-reach, reach, { ticks: 4 })];
  const y = { ...upwards, place: (um) => upwards.place(-um) }; // deeper is lower, as in a B-scan
  const place = (um, index) => um !== null && [columnCentre(index, bscans), 1 - y.place(um)];
  return plot({ x, y, label: "Motion along z" }, line(motion.map(place), "blue"));
}

function captioned(content, title, detail, kind = "") {
  const caption = html("figcaption", {}, title, detail && html("small", {}, detail));
  const onclick = ({ currentTarget }) => currentTarget.classList.toggle("enlarged");
  return html("figure", { class: kind, onclick }, content, caption);
}

function volumeFigures({ sections, prints, motion, shape, units, deadZone, repaired }) {
  const cuts = sections.map((section) => {
    const size = `${section.extent.map((length) => Number(length.toFixed(1))).join(" × ")} ${units}`;
    return captioned(sectionPicture(section, deadZone), section.title, size);
  });
  const isWide = sections[0].extent[0] > WIDE_SECTION * sections[0].extent[1];
  const figures = prints.map((print) => {
    return captioned(printPicture(print), print.title, repaired && "motion removed");
  });
  // The cut along y and the motion share their axis, so they stand together where there is room.
  const alongY = !isWide && sections.at(-1).fixed === "x" ? [cuts.pop()] : [];
  if (motion) {
    alongY.push(
      captioned(motionChart(motion, shape[0]), "Motion g(y)", "µm deeper, by B-scan", "motion"),
    );
  }
  figures.push(html("div", { class: "along" }, alongY));
  return [
    html("div", { class: isWide ? "sections long" : "sections" }, cuts),
    html("div", { class: "prints" }, figures),
  ];
}

function printFigure({ print }) {
  const plain = captioned(printPicture({ ...print, pores: null }), "As it is stored");
  const marked = print.pores && captioned(printPicture(print), counted(print.pores.length, "pore"));
  return html("div", { class: "pair" }, plain, marked);
}

/** The cut along y is the one in which lifting and shaking show. */
function thumbnail(pictures) {
  if (pictures.print) return printPicture(pictures.print);
  return sectionPicture(pictures.sections.at(-1), pictures.deadZone);
}

function startGallery(report) {
  if (!find("gallery")) return;
  const more = find("more-pictures");
  let shown = FEW_PICTURES;
  const card = (row) => {
    const score = report.score.text(row);
    const name = report.names.text(row);
    return button(
      { class: "thumbnail", title: name, onclick: () => report.viewer.open(row, report.gallery) },
      html("div", { class: "mount" }, thumbnail(report.picturesOf(row))),
      html("span", { class: "verdict" }, swatch(report.outcomeOf(row)), html("b", {}, score)),
      html("small", {}, html("bdi", {}, name)),
    );
  };
  const draw = () => {
    fill(find("gallery"), report.gallery.slice(0, shown).map(card));
    more.hidden = report.gallery.length <= FEW_PICTURES;
    fill(more, shown > FEW_PICTURES ? "Show fewer" : `Show all ${count(report.gallery.length)}`);
  };
  more.addEventListener("click", () => {
    shown = shown > FEW_PICTURES ? FEW_PICTURES : Infinity;
    draw();
  });
  report.follow(["settled"], draw);
}
