// One condition on one column, with SQL's logic: a missing value meets neither it nor its opposite.

const [FALSE, UNKNOWN, TRUE] = [0, 1, 2]; // so `and` is the least, and `or` the greatest

const COMPARISONS = {
  "<=": (value, bound) => value <= bound,
  ">=": (value, bound) => value >= bound,
  "<": (value, bound) => value < bound,
  ">": (value, bound) => value > bound,
  "=": (value, bound) => value === bound,
};
const YES_AND_NO = [
  ["yes", "true", "1", "y", "t"],
  ["no", "false", "0", "n", "f"],
];
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const ANY_DATE = /^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}/;
const ISO_DATE = /^\d{4}(-\d\d(-\d\d([ t].*)?)?)?$/i;
const FEW_SUGGESTIONS = 6;

class Misunderstood extends Error {}

const folded = (text) => text.normalize("NFKC").toLowerCase();
const quoted = (text) => `“${printable(text)}”`;
const foldedWords = (column) =>
  (column.foldedWords ??= column.words.map((word) => folded(printable(word))));
const negated = (truths) => truths.map((truth) => TRUE - truth);
const both = (one, other) => one.map((truth, row) => Math.min(truth, other[row]));
const either = (one, other) => one.map((truth, row) => Math.max(truth, other[row]));

function truthsOf({ values }, test) {
  const truths = new Uint8Array(values.length);
  values.forEach((value, row) => {
    truths[row] = Number.isNaN(value) ? UNKNOWN : test(value, row) ? TRUE : FALSE;
  });
  return truths;
}

/** Each distinct word is tested once, however many rows hold it. */
function wordTruths(column, test) {
  const isWanted = foldedWords(column).map(test);
  return truthsOf(column, (rank) => isWanted[rank]);
}

const missing = ({ values }) =>
  Uint8Array.from(values, (value) => (Number.isNaN(value) ? TRUE : FALSE));

function requireText(column) {
  if (column.words) return;
  throw new Misunderstood(`${column.heading} holds numbers. Compare it with <, <=, =, >= or >.`);
}

/** SQL's `ilike`, in which * may stand for %. */
function resembling(column, pattern) {
  requireText(column);
  const plain = folded(pattern).replace(/[.+?^${}()|[\]\\]/g, "\\$&");
  const shape = new RegExp(`^${plain.replace(/[%*]+/g, ".*").replaceAll("_", ".")}$`, "su");
  return wordTruths(column, (word) => shape.test(word));
}

function containing(column, text) {
  requireText(column);
  const part = folded(text);
  return wordTruths(column, (word) => word.includes(part));
}

/** `notes` is told whatever the reader could mistake. */
function compared(column, sign, text, notes) {
  if (!column.words) return numberTruths(column, sign, text, notes);
  return sign === "=" ? equalWords(column, text, notes) : orderedWords(column, sign, text);
}

function comparedColumns(column, sign, other) {
  if (!column.words !== !other.words) {
    throw new Misunderstood(`Of ${column.heading} and ${other.heading}, only one holds numbers.`);
  }
  const cell = (each, row) => (each.words ? each.word(row) : each.values[row]);
  const truths = truthsOf(column, (_, row) =>
    COMPARISONS[sign](cell(column, row), cell(other, row)),
  );
  return truths.map((truth, row) => (Number.isNaN(other.values[row]) ? UNKNOWN : truth));
}

function numberTruths(column, sign, text, notes) {
  const bound = numberIn(column, text);
  const truths = truthsOf(column, (value) => COMPARISONS[sign](value, bound));
  if (column.keptDecimals !== undefined && Number(bound.toFixed(column.keptDecimals)) !== bound) {
    notes.push(
      `A report this large keeps ${counted(column.keptDecimals, "decimal")} of ${column.heading}. ` +
        "`fsdist query` has them all.",
    );
  }
  if (truths.includes(TRUE) || !sign.includes("=") || column.decimals === undefined) return truths;
  const asShown = truthsOf(column, (value) => Number(column.spell(value)) === bound);
  if (asShown.includes(TRUE)) {
    notes.push(`No ${column.heading} is exactly ${bound}, so those that are shown as it count.`);
  }
  return asShown;
}

function numberIn(column, text) {
  const units = folded(column.units);
  const spelt = folded(text).replace("−", "-").replace(/\s/g, "");
  const suffix = [units, units.replace("μ", "u"), "%"].find((each) => each && spelt.endsWith(each));
  const digits = suffix ? spelt.slice(0, -suffix.length) : spelt;
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(digits)) {
    throw new Misunderstood(
      `The comma in ${quoted(text)} could mean two things. Write it without.`,
    );
  }
  const number = digits.replace(",", ".");
  if (!NUMBER.test(number)) {
    const kind = column.units ? `a number, in ${column.units}` : "a number";
    throw new Misunderstood(
      `${printable(column.label)} needs ${kind}, and ${quoted(text)} is none.`,
    );
  }
  const isShare = suffix === "%" && column.sorted.at(-1) <= 1;
  return isShare ? Number((number / 100).toPrecision(15)) : Number(number);
}

/** The word as it is typed if some scan has it, or else in any letter case, or else a synonym. */
function equalWords(column, text, notes) {
  const wanted = folded(text);
  const synonyms = YES_AND_NO.find((words) => words.includes(wanted)) ?? [];
  if (column.isBoolean && !synonyms.length) {
    throw new Misunderstood(`${column.heading} is yes or no, and ${quoted(text)} is neither.`);
  }
  for (const test of [
    (_, rank) => column.words[rank] === text,
    (word, rank) => word === wanted || column.synonyms?.[rank] === wanted,
    (word) => synonyms.slice(0, 2).includes(word),
    (word) => ANY_DATE.test(wanted) && word === isoSpelt(wanted),
  ]) {
    if (foldedWords(column).some(test)) return wordTruths(column, test);
  }
  if (!column.isBoolean) {
    const alike = column.words.filter((_, rank) => foldedWords(column)[rank].includes(wanted));
    const words = alike.length ? alike : column.words;
    const some = words.slice(0, FEW_SUGGESTIONS).map(quoted).join(", ");
    const others = `Try ${some}${words.length > FEW_SUGGESTIONS ? " and so on" : ""}.`;
    notes.push(`${column.heading} is never ${quoted(text)}. ${words.length ? others : ""}`);
  }
  return truthsOf(column, () => false);
}

function isoSpelt(date) {
  const padded = (_, year, ...rest) =>
    [year, ...rest.slice(0, 2)].map((part) => part.padStart(2, "0")).join("-");
  return date.replace(/^(\d{4})[-/.](\d\d?)[-/.](\d\d?)/, padded).replace(/(?<=\d)t/, " ");
}

/** Text is ordered by its letters, which is wrong for numbers and for most ways to write a date. */
function orderedWords(column, sign, text) {
  const [words, bound, compare] = [foldedWords(column), folded(text), COMPARISONS[sign]];
  if (column.isBoolean) throw new Misunderstood(`${column.heading} is yes or no. Use = or !=.`);
  if (words.some((word) => ANY_DATE.test(word))) {
    if (!words.every((word) => ISO_DATE.test(isoSpelt(word)))) {
      throw new Misunderstood(
        `The dates in ${column.heading} do not all begin with the year, ` +
          "so their order is not known.",
      );
    }
    if (!ISO_DATE.test(isoSpelt(bound))) throw new Misunderstood("Write a date as 2026-02-01.");
    return wordTruths(column, (word) => compare(isoSpelt(word), isoSpelt(bound)));
  }
  if (!NUMBER.test(bound)) return wordTruths(column, (word) => compare(word, bound));
  const stray = column.words.find((word) => !NUMBER.test(word));
  if (stray === undefined)
    return wordTruths(column, (word) => compare(Number(word), Number(bound)));
  throw new Misunderstood(
    `${column.heading} holds text such as ${quoted(stray)}, which is no number.`,
  );
}
