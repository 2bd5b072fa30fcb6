// Numbers and names as the reader, a shell and a spreadsheet should get them.

const UNSAFE = /[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

const hex = (code, digits) => code.toString(16).padStart(digits, "0");
const clamp = (number, least, most) => Math.min(most, Math.max(least, number));
const compact = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 4,
}).format;
const count = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Spell out characters that are invisible or that reverse the direction of text. */
const printable = (text) => text.replace(UNSAFE, (found) => `\\u${hex(found.charCodeAt(0), 4)}`);

function figure(number) {
  if (Number.isNaN(number)) return "";
  return String(Math.abs(number) >= 1000 ? Math.round(number) : Number(number.toPrecision(4)));
}

/** As `percent` in `wording.py`. */
function percent(share) {
  if (Number.isNaN(share)) return "–";
  if (share > 0 && share < 0.001) return "<0.1%";
  return share > 0.999 && share < 1 ? ">99.9%" : `${Math.floor(1000 * share + 0.5) / 10}%`;
}

/** Name a range of numbers. Either end may be missing. */
function spanned(low, high, includesHigh = false) {
  if (low === undefined) return `under ${high}`;
  return high === undefined ? `from ${low}` : `${low} to ${includesHigh ? "" : "under "}${high}`;
}

function limitWords({ least, most }) {
  if (least === undefined) return most === undefined ? "" : `at most ${figure(most)}`;
  return most === undefined ? `at least ${figure(least)}` : `${figure(least)} to ${figure(most)}`;
}

function shellWord(text) {
  if (/^[\w./:@%+,-]+$/.test(text)) return text;
  if (printable(text) === text) return `'${text.replaceAll("'", "'\\''")}'`;
  const bytes = (found) => [...new TextEncoder().encode(found)].map((byte) => `\\x${hex(byte, 2)}`);
  return `$'${text.replace(/['\\]/g, "\\$&").replace(UNSAFE, (found) => bytes(found).join(""))}'`;
}

function showCommand(store, scan) {
  const endOfOptions = scan.startsWith("-") ? "-- " : "";
  return `fsdist show ${endOfOptions}${shellWord(store)} ${shellWord(scan)}`;
}

/** A spreadsheet runs neither prefix, and fsdist reads through both. */
function scanCell(scan, scans) {
  const usual = /^[=+\-@]/.test(scan) && !scans.has(`'${scan}`) ? "'" : "./";
  const prefix = /^[=+\-@\s']/.test(scan) ? usual : "";
  return `"${prefix}${scan.replaceAll('"', '""')}"`;
}
