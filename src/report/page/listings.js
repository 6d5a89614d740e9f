// Turns the data into listings, whose rows each have a text and a place in the source.
"use strict";

/** Numbers each line of source together with the chain of calls that it is inlined at. Place 0 is nowhere. */
class Places {
  all = [{ file: -1, line: 0, caller: 0 }];
  #numbers = new Map();

  of(file, line, caller = 0) {
    if (!line || file === undefined) return caller;
    const key = `${file} ${line} ${caller}`;
    if (!this.#numbers.has(key)) this.#numbers.set(key, this.all.push({ file, line, caller }) - 1);
    return this.#numbers.get(key);
  }

  /** The place and its callers, the innermost first. */
  chain(place) {
    const chain = [];
    for (; place !== 0; place = this.all[place].caller) chain.push(place);
    return chain;
  }

  /** For each place, whether it or one of its callers passes a test. A caller always has the lower number. */
  within(test) {
    const marks = new Uint8Array(this.all.length);
    this.all.forEach((place, index) => (marks[index] = index !== 0 && (test(place, index) || marks[place.caller])));
    return marks;
  }
}

const linesOf = (text) => text.replace(/\r?\n$/, "").split(/\r?\n/);

/**
 * The rows of a kernel's functions, one after another. Clang makes an OpenCL kernel a stub that calls its body. The
 * user did not write that call, so here and in the output it is left out of places.
 */
function readIr(functions, places) {
  const rows = [];
  const starts = new Map();
  for (const owner of functions) {
    const callers = [0];
    const placeAt = (numbers, at) => places.of(numbers[at], numbers[at + 1], callers[numbers[at + 2]]);
    for (let at = 0; at < owner.call_sites.length; at += 3) {
      callers.push(owner.is_stub && owner.call_sites[at + 2] === 0 ? 0 : placeAt(owner.call_sites, at));
    }
    starts.set(owner, rows.length);
    let block = 0;
    linesOf(owner.text).forEach((text, row) => {
      if (row === owner.blocks[block + 1]?.row) ++block;
      const pressure = owner.pressure[row];
      rows.push({ text, number: row + 1, place: placeAt(owner.places, 3 * row), pressure, owner, block });
    });
  }
  return { rows, starts };
}

/** Cuts PTX or AMD assembly into its functions: a map from each symbol to its first line and the one after its last. */
function findSections(lines) {
  const sections = new Map();
  let open = null;
  lines.forEach((line, index) => {
    const amd = /^\t\.type (?:"(.*)"|(.*)),@function$/.exec(line);
    const ptx = /^\s*(?:\.\w+\s+)?\.(?:entry|func)\b/.test(line);
    if (amd || ptx) open = { amd, first: index, depth: 0, hasBody: false };
    if (!open) return;
    if (open.amd) {
      if (line === "") sections.set(open.amd[1]?.replace(/\\(["\\])/g, "$1") ?? open.amd[2], [open.first + 2, index]);
      if (line === "") open = null;
      return;
    }
    for (const [mark] of line.replace(/\/\/.*/, "").matchAll(/[{};]/g)) {
      if (mark === "{") open.hasBody = true;
      open.depth += { "{": 1, "}": -1, ";": 0 }[mark];
      if (open.depth !== 0) continue;
      const header = lines.slice(open.first, Math.min(index + 1, open.first + 8)).join(" ");
      const name = /\.(?:entry|func)\s*(?:\.attribute\s*\(.*?\)\)\s*)?(?:\([^)]*\))?\s*([\w$%]+)/.exec(header);
      if (name && open.hasBody) sections.set(name[1], [open.first, index + 1]);
      open = null;
      break;
    }
  });
  return sections;
}

/** Maps the numbers of `.file` to indices of the code's files. */
function findFiles(lines, files) {
  const printable = (path) => path.replace(/[^ -~]|["\\?]/g, "?").replace(/\?+/g, "?");
  const paths = files.map((file) => printable(file.path));
  const indices = new Map();
  for (const line of lines) {
    const [, label, path] = /^\s*\.file\s+(\d+)\s+"(.*)"/.exec(line) ?? [];
    if (!label) continue;
    const index = paths[label - 1] === printable(path) ? label - 1 : paths.indexOf(printable(path));
    if (index >= 0) indices.set(label, index);
  }
  return indices;
}

/** The PTX in a fatbin has no indentation to go by. A label may come first, but not alone. */
const INSTRUCTION = /^[\s{]*(?:[\w$]+:\s+)?(?![\w$]+:(?!:))[@a-z]/;

/** The text of one input's output, from which each of its kernels takes its part. */
class Output {
  constructor(code) {
    this.isAsIs = code.is_as_is;
    this.lines = linesOf(code.output);
    this.sections = findSections(this.lines);
    this.files = findFiles(this.lines, code.files);
  }

  /** The rows of a kernel and of the functions that it names, without `.loc` and blank lines. */
  rowsOf(symbol, isStub, places) {
    const ranges = new Set([this.sections.get(symbol) ?? [0, this.lines.length]]);
    const rows = [];
    for (const [first, end] of ranges) {
      for (const row of this.#read(first, end, this.#placeReader(isStub && rows.length === 0, places), places)) {
        rows.push(row);
        for (const word of row.text.match(/[\w$]{2,}/g) ?? []) {
          if (this.sections.has(word)) ranges.add(this.sections.get(word));
        }
      }
    }
    return rows;
  }

  *#read(first, end, readPlace, places) {
    let located = 0;
    let unfinished = null; // A call in PTX may go on over several lines.
    for (let index = first; index < end; ++index) {
      const text = this.lines[index];
      if (/^\s*\.loc\s/.test(text)) {
        for (const directive of text.split(/(?=\.loc\s)/)) located = readPlace(directive);
      } else if (text.trim() !== "") {
        const isInstruction = !unfinished && INSTRUCTION.test(text);
        // PTX that has no line information is its own source.
        const own = located ? (isInstruction ? located : 0) : this.isAsIs ? places.of(0, index + 1) : 0;
        const row = { text, number: index + 1, place: unfinished?.place ?? own, isInstruction };
        if (isInstruction && /^\s*(@\S+\s+)?call\b/.test(text)) unfinished = row;
        if (text.includes(";")) unfinished = null;
        yield row;
      }
    }
  }

  /**
   * Gives a function that reads the `.loc` directives of one function in turn. Heddle lists all calls in a comment.
   * PTX's `inlined_at` names one, which is itself wherever the last `.loc` of that position was.
   */
  #placeReader(isStub, places) {
    const latest = new Map();
    const keyOf = (match) => match.slice(1).join();
    return (text) => {
      const [position, site] = [...text.matchAll(/(?:\.loc|inlined_at)\s+(\d+)\s+(\d+)\s+(\d+)/g)];
      if (!position) return 0;
      const calls = site ? (latest.get(keyOf(site)) ?? [site]) : [...text.matchAll(/ inlined at (\d+) (\d+)/g)];
      const frames = [position, ...calls];
      latest.set(keyOf(position), frames);
      if (position[2] === "0" && this.isAsIs) return 0;
      const kept = isStub && calls.length > 0 ? frames.slice(0, -1) : frames;
      return kept.reduceRight((caller, frame) => places.of(this.files.get(frame[1]), Number(frame[2]), caller), 0);
    };
  }
}

const KEYWORDS =
  "if|else|elseif|for|while|do|end|switch|case|break|continue|return|goto|struct|class|typedef|template|typename|" +
  "const|static|inline|volatile|function|def|fn|kernel|global|local|constant|private|__[a-z]+(?:__)?";

/** One expression, with a group for each class of text. */
function syntaxOf(classes) {
  return new RegExp(Object.entries(classes).map(([name, pattern]) => `(?<${name}>${pattern.source})`).join("|"), "g");
}

const SYNTAX = {
  source: syntaxOf({
    comment: /\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*[ /].*|#\s.*/,
    keyword: new RegExp(String.raw`^\s*#\w+|\b(?:${KEYWORDS})\b`),
    literal: /"[^"]*"|\b\d[\w.]*/,
  }),
  ir: syntaxOf({ label: /\bb\d+\b/, comment: /: ?\w+/, keyword: /(?<== |^ *)[a-z_]+\b/, literal: /-?\b\d\w*/ }),
  output: syntaxOf({
    comment: /\/\/.*|; .*/,
    label: /\$L?_*[bB]+[\d_]+|\.LBB\w+|^\S+:$/,
    keyword: /(?<=^\s*(?:@\S+\s+)?|:: )[a-z][\w.:]*/,
    literal: /-?\b\d\w*/,
  }),
};

function colour(text, syntax) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(syntax)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.push(text.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}
