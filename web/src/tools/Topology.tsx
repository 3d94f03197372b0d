// Each host's chips side by side, with every core shaded by one part of its step.
import { Card } from "../charts/Card";
import type { Part } from "../charts/parts";
import { factsOfParts, tip } from "../charts/Tip";
import { groupBy, type Row, textIn } from "../data/rows";
import { duration } from "../lib/format";
import { timeLink } from "../state/links";
import { param } from "../state/location";
import { Picker } from "../widgets/Picker";

interface Props {
  cores: Row[];
  parts: Part[];
  hostOf: (core: Row) => string;
}

/** Coordinates are the chip's number on its host, and the core's on its chip. */
const chipOf = (core: Row) => textIn(core, "coordinates").split(",")[0]!;

export function Topology({ cores: all, parts, hostOf }: Props) {
  const cores = all.filter(chipOf);
  const shade = parts.find((part) => part.label === param("shade")) ?? parts[0];
  if (!shade || cores.length === 0) return null;
  const most = cores.reduce((most, core) => Math.max(most, shade.of(core) ?? 0), 0);
  const square = (core: Row) => {
    const heading = `${hostOf(core)}, chip ${textIn(core, "chip") || chipOf(core)}, ${textIn(core, "device")}`;
    const background = `color-mix(in srgb, ${shade.colour} ${(100 * (shade.of(core) ?? 0)) / (most || 1)}%, transparent)`;
    return (
      <a
        key={heading}
        href={timeLink(core)}
        aria-label={heading}
        style={{ background }}
        {...tip(() => ({ heading, facts: factsOfParts(core, parts, "us") }))}
      />
    );
  };
  const picker = (
    <Picker label="Shade by" name="shade" value={shade.label} options={parts.map(({ label }) => [label, label])} />
  );
  return (
    <Card title="Topology" aside={picker}>
      <div class="hosts">
        {[...groupBy(cores, hostOf)].map(([host, own]) => (
          <div key={host}>
            <p class="remark clipped">{host}</p>
            <div class="chips">
              {[...groupBy(own, chipOf)].map(([chip, cores]) => (
                <div key={chip}>{cores.map(square)}</div>
              ))}
            </div>
          </div>
        ))}
      </div>
      <p class="remark">A square is a core, and a frame a chip. Full colour is {duration(most)}.</p>
    </Card>
  );
}
