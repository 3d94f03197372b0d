// The theme's colours, as a canvas needs them.
import { computed } from "@preact/signals";
import { CLASSES } from "../charts/parts";
import { FULL_DENSITY, HUES } from "../data/items";
import { theme } from "../state/theme";

export const FONT = "11px Inter, system-ui, sans-serif";

/** Even the sparsest merged events must be plain to see. */
const LEAST_OPACITY = 0.62;

function mix(colour: string, background: string, opacity: number): string {
  const channel = (hex: string, at: number) => parseInt(hex.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) =>
    Math.round(channel(colour, at) * opacity + channel(background, at) * (1 - opacity)),
  );
  return `rgb(${mixed.join(" ")})`;
}

export const palette = computed(() => {
  const style = getComputedStyle(document.documentElement);
  // The build shortens #ffffff to #fff.
  const read = (name: string) =>
    style
      .getPropertyValue(`--${name}`)
      .trim()
      .replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3");
  const surface = read("surface");
  const fills = Array.from({ length: HUES * (FULL_DENSITY + 1) }, (_, code) => {
    const density = Math.floor(code / HUES) || FULL_DENSITY;
    const opacity = LEAST_OPACITY + ((1 - LEAST_OPACITY) * density) / FULL_DENSITY;
    return mix(read(`hue-${code % HUES}`) || read("hue-0"), surface, opacity);
  });
  const [less, usual, more] = [read("compute"), read("raised"), read("vermilion")];
  return {
    /** Reading it makes the palette follow the theme. */
    theme: theme.value,
    /** By `hue + HUES × density`. */
    fills,
    /** By the class of a segment of the critical path. */
    classes: new Map(CLASSES.map(({ label, colour }) => [label, read(colour.slice("var(--".length, -1))])),
    /** From −1, for much less than usual, to 1, for much more. */
    diverging: (heat: number) => mix(heat < 0 ? less : more, usual, Math.min(1, Math.abs(heat))),
    surface,
    raised: read("raised"),
    line: read("line"),
    grid: read("grid"),
    text: read("text"),
    muted: read("muted"),
    accent: read("accent"),
    wash: read("wash"),
    onHue: read("on-hue"),
  };
});
