import { expect, test } from "vitest";
import { Code } from "./highlight";

function parsed(file: string, text: string): Code {
  const code = new Code(file, text);
  code.advance(Infinity);
  return code;
}

const textOf = (code: Code, number: number) => code.line(number).reduce((all, { text }) => all + text, "");

test("a string that spans lines is a string on each, whatever it holds", () => {
  const code = parsed("a.py", 'x = """\r\ndef f(): # no\r\n"""\r\ndef g(): pass\r\n');
  expect(code.length).toBe(4);
  expect(code.line(2)).toEqual([{ text: "def f(): # no", classes: "tok-string" }]);
  expect(code.line(4)[0]).toEqual({ text: "def", classes: "tok-keyword" });
});

test("a line far into a string is a string, though no line before it was asked for", () => {
  const code = parsed("a.py", `def f():\n    """\n${"    return 1\n".repeat(500)}    """\n    return 2\n`);
  expect(code.line(400)).toEqual([{ text: "    return 1", classes: "tok-string" }]);
  expect(code.line(504)[1]).toEqual({ text: "return", classes: "tok-keyword" });
});

test("every line keeps its text, before and after it is parsed", () => {
  const lines = Array.from({ length: 300 }, (_, i) => (i % 7 ? `x${i} = f"{x} '${i}'"  # ${i}` : ""));
  const code = new Code("a.py", `${lines.join("\n")}\n`);
  const all = () => lines.map((_, i) => textOf(code, i + 1));
  expect([code.advance(0), all()]).toEqual([false, lines]);
  expect([code.advance(Infinity), all()]).toEqual([true, lines]);
  expect([code.line(0), code.line(301)]).toEqual([[], []]);
});

test("other languages and broken Python keep their text", () => {
  expect(parsed("a.cc", "if (x)\n  y;").line(1)).toEqual([{ text: "if (x)" }]);
  expect(textOf(parsed("a.py", "def (:\n  ]'"), 2)).toBe("  ]'");
});

test("a script without a suffix is Python", () => {
  expect(parsed("/opt/v1.2/train", "pass").line(1)).toEqual([{ text: "pass", classes: "tok-keyword" }]);
});
