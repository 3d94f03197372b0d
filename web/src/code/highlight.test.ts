import { expect, test } from "vitest";
import { linesOf } from "./highlight";

test("a string that spans lines is a string on each, whatever it holds", () => {
  const lines = linesOf("a.py", 'x = """\r\ndef f(): # no\r\n"""\r\ndef g(): pass\r\n');
  expect(lines).toHaveLength(4);
  expect(lines[1]).toEqual([{ text: "def f(): # no", classes: "tok-string" }]);
  expect(lines[3]![0]).toEqual({ text: "def", classes: "tok-keyword" });
});

test("other languages and broken Python keep their text", () => {
  expect(linesOf("a.cc", "if (x)\n  y;")).toEqual([[{ text: "if (x)" }], [{ text: "  y;" }]]);
  expect(
    linesOf("a.py", "def (:\n  ]'")[1]!
      .map(({ text }) => text)
      .join(""),
  ).toBe("  ]'");
});
