// The table, as `columns.py` packed it. Text is held as ranks among a column's sorted words.

class Column {
  constructor(description, values, words) {
    Object.assign(this, description, { values, words });
  }

  static async unpack({ numbers, words, ...description }) {
    const planes = new Uint8Array(await (await inflated(numbers)).arrayBuffer());
    const bytes = new Uint8Array(planes.length);
    const length = planes.length / 8;
    for (let plane = 0; plane < 8; plane++) {
      for (let row = 0; row < length; row++) bytes[8 * row + plane] = planes[plane * length + row];
    }
    const values = new Float64Array(bytes.buffer);
    return new Column(description, values, words && (await (await inflated(words)).json()));
  }

  get heading() {
    return printable(this.label) + (this.units ? ` (${this.units})` : "");
  }

  get isEmpty() {
    return this.values.every(Number.isNaN);
  }

  /** The known values in rising order. */
  get sorted() {
    return (this.knownValues ??= this.values.filter((value) => !Number.isNaN(value)).sort());
  }

  word(row) {
    return this.words[this.values[row]];
  }

  spell(value) {
    if (Number.isNaN(value)) return "";
    if (this.words) return printable(this.words[value]);
    if (!this.isResult) return String(value);
    this.decimals ??= decimalsFor(this.sorted);
    return value.toFixed(this.decimals).replace(/^-([0.]+)$/, "$1");
  }

  text(row) {
    return this.spell(this.values[row]);
  }
}

/** The same for all cells, so that they line up: three digits or more of a large one. */
function decimalsFor(sorted) {
  const large = Math.max(...[0.05, 0.95].map((share) => Math.abs(quantile(sorted, share)))) || 1;
  return sorted.every(Number.isInteger) ? 0 : clamp(3 - Math.ceil(Math.log10(large)), 0, 12);
}

async function inflated(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

const quantile = (sorted, share) => sorted[Math.round(share * (sorted.length - 1))];
