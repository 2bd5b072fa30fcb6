// Unpack the table, and bring each part of the page to life.

const SETTLE_MS = 120;

const data = JSON.parse(find("data").textContent);
const report = new Report(data, await Promise.all(data.columns.map(Column.unpack)));

// Parts that are slow to draw wait until the threshold has come to rest.
let settling;
report.addEventListener("threshold", () => {
  clearTimeout(settling);
  settling = setTimeout(() => report.announce("settled"), SETTLE_MS);
});

startMarks(report);
startViewer(report);
startThreshold(report);
startDet(report);
startGallery(report);
startDistributions(report);
startBreakdown(report);
startTable(report);
document.body.classList.add("ready");
