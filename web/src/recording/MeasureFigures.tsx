// What the overview tells of a pprof profile or of folded stacks: the total of each measure.
import { Figure } from "../charts/Figures";
import type { Profile } from "../data/types";
import { formatValue } from "../lib/format";
import { link } from "../state/location";

export function MeasureFigures({ profile }: { profile: Profile }) {
  return (
    <div class="figures">
      {profile.measures.map(({ name, unit, total }) => (
        <Figure key={name} label={name} value={formatValue(total, unit)} href={link({ page: "flame", by: name })} />
      ))}
    </div>
  );
}
