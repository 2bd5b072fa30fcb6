// Unpack the table, and bring each part of the page to life.

const SETTLE_MS = 120;

const data = JSON.parse(find("data").textContent);
const report = new Report(data, await Promise.all(data.columns.map(Column.unpack)));

// Parts that are slow to draw wait until the threshold has come to rest.
let settling;
report.addEventListener("threshold", () => {
  clearTimeout(settling);
  document.body.ariaBusy = true;
  settling = setTimeout(() => {
    report.announce("settled");
    requestAnimationFrame(() => (document.body.ariaBusy = null));
  }, SETTLE_MS);
});

startMarking(report);
startViewer(report);
startThreshold(report);
startDet(report);
for (const gallery of report.galleries) startGallery(report, gallery);
startFindings(report);
startDistributions(report);
startBreakdown(report);
startTable(report);
find("jump").addEventListener("change", ({ target }) => {
  location.hash = target.value;
  find(target.value).scrollIntoView();
  target.selectedIndex = 0;
});

const overflow = new ResizeObserver((changes) => {
  for (const { parentElement: scroller } of changes.map(({ target }) => target)) {
    scroller.classList.toggle("overflowing", scroller.scrollWidth > scroller.clientWidth);
  }
});
for (const table of document.querySelectorAll(".scroller table")) overflow.observe(table);
document.body.classList.add("ready");
