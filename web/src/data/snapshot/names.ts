// An export's timeline holds shortened names, while a table's link searches for the whole one.

/** A text with no parameters or template arguments that is shorter than this was typed, rather than linked. */
const LONG_NAME = 72;

/** How much of `whole` is spelled out by `short`, if its words are those of `whole` in order; otherwise 0. */
function agreement(short: string, whole: string): number {
  let [at, letters] = [0, 0];
  for (const word of short.match(/\w+/g) ?? []) {
    at = whole.indexOf(word, at);
    if (at < 0) return 0;
    at += word.length;
    letters += word.length;
  }
  return letters;
}

/** Which names contain `text`, or failing that, are its fullest abbreviation. Case does not matter. */
export function matchingNames(names: string[], text: string): boolean[] {
  const [lower, wanted] = [names.map((name) => name.toLowerCase()), text.toLowerCase()];
  const containing = lower.map((name) => name.includes(wanted));
  const whole = wanted.length >= LONG_NAME || /[<(]/.test(wanted);
  if (containing.includes(true) || !whole) return containing;
  const scores = lower.map((name) => agreement(name, wanted));
  const best = scores.reduce((a, b) => Math.max(a, b), 1);
  return scores.map((score) => score === best);
}
