// Splits source into lines of tokens, which are shown as text with a class.
import { classHighlighter, highlightCode } from "@lezer/highlight";
import { parser } from "@lezer/python";

export interface Token {
  text: string;
  classes?: string;
}

/** Finding a place in the tree costs more than colouring a line, so neighbours are coloured together. */
const BLOCK_LINES = 64;

/**
 * The whole text is parsed, so any line has its true colours whichever others are shown. That happens in slices, and
 * only the lines that are asked for are coloured, so that a long file does not hold the page up.
 */
export class Code {
  private readonly text: string;
  /** Where each line begins, and then where one more would. */
  private readonly starts = [0];
  private parse?: ReturnType<typeof parser.startParse>;
  private tree?: ReturnType<typeof parser.parse>;
  private readonly blocks = new Map<number, Token[][]>();

  constructor(file: string, source: string) {
    this.text = source.replace(/\r\n?/g, "\n").replace(/\n$/, "");
    for (const { index } of this.text.matchAll(/\n/g)) this.starts.push(index + 1);
    this.starts.push(this.text.length + 1);
    // Python also runs scripts without a suffix, and notebooks' cells.
    if (!/\.(?!py[iw]?$)\w+$/.test(file)) this.parse = parser.startParse(this.text);
  }

  get length() {
    return this.starts.length - 1;
  }

  /** Parses for about that long, and tells whether the colours are final. */
  advance(milliseconds: number): boolean {
    const deadline = performance.now() + milliseconds;
    while (this.parse && performance.now() < deadline) {
      this.tree = this.parse.advance() ?? undefined;
      if (this.tree) this.parse = undefined;
    }
    return !this.parse;
  }

  /** The line with that number, from 1. It is plain until the text is parsed. */
  line(number: number): Token[] {
    if (number < 1 || number > this.length) return [];
    if (!this.tree) return [{ text: this.text.slice(this.starts[number - 1], this.starts[number]! - 1) }];
    const first = number - 1 - ((number - 1) % BLOCK_LINES);
    if (!this.blocks.has(first)) {
      const lines: Token[][] = [[]];
      const put = (text: string, classes: string) => lines.at(-1)!.push({ text, classes });
      const [from, to] = [this.starts[first], this.starts[Math.min(first + BLOCK_LINES, this.length)]! - 1];
      highlightCode(this.text, this.tree, classHighlighter, put, () => lines.push([]), from, to);
      this.blocks.set(first, lines);
    }
    return this.blocks.get(first)![number - 1 - first] ?? [];
  }
}
