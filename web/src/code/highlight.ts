// Splits source into lines of tokens, which are shown as text with a class.
import { classHighlighter, highlightCode } from "@lezer/highlight";
import { parser } from "@lezer/python";

export interface Token {
  text: string;
  classes?: string;
}

/** A longer file, which is likely generated, would hold the page up for seconds. */
const MOST_PARSED = 1_000_000;

export function linesOf(file: string, source: string): Token[][] {
  const text = source.replace(/\r\n?/g, "\n").replace(/\n$/, "");
  if (!/\.py[iw]?$/.test(file) || text.length > MOST_PARSED) return text.split("\n").map((line) => [{ text: line }]);
  const lines: Token[][] = [[]];
  const put = (text: string, classes: string) => lines.at(-1)!.push({ text, classes });
  highlightCode(text, parser.parse(text), classHighlighter, put, () => lines.push([]));
  return lines;
}
