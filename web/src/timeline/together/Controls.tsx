// Chooses the runs beside the open one, and how they are lined up.
import { type Row, textIn } from "../../data/rows";
import type { RunInfo } from "../../data/types";
import { commonFolder, duration, signed } from "../../lib/format";
import { param, push } from "../../state/location";
import { Choice } from "../../widgets/Choice";
import { around, formatSpan, spanOfRow } from "../span";
import { type Company, type Member, othersInUrl } from "./members";

/** What names a track, an event or a time, and so means something else in other company. */
const FORGOTTEN = { pins: "", open: "", shut: "", event: "", range: "", zoom: "", of: "" };

export const showWith = (names: string[]) =>
  push({ ...FORGOTTEN, with: names.join("\n"), ...(names.length === 0 && { align: "", at: "" }) });

export function AddRun({ runs }: { runs: RunInfo[] }) {
  const [names, shown] = [runs.map(({ name }) => name), othersInUrl()];
  const offered = names.filter((name) => name !== param("run") && !shown.includes(name));
  if (offered.length === 0) return null;
  const folder = commonFolder(names);
  return (
    <select
      class="add-run"
      aria-label="Add a run"
      title="Show another run on this timeline"
      value=""
      onChange={({ currentTarget: { value } }) => showWith(value === "\n" ? [...shown, ...offered] : [...shown, value])}
    >
      <option value="" disabled>
        Add a run…
      </option>
      {offered.map((name) => (
        <option key={name} value={name}>
          {name.slice(folder.length)}
        </option>
      ))}
      {offered.length > 1 && <option value={"\n"}>All of them</option>}
    </select>
  );
}

function Chip({ member, company }: { member: Member; company: Company }) {
  const { name, caption, colour, step, shift } = member;
  const isOpen = member === company.members[0];
  const byClock = isOpen ? "" : `begins at ${signed(shift, duration)}`;
  return (
    <span class="member" title={name}>
      <i class="swatch" style={{ background: colour }} />
      <b class="clipped">{caption}</b>
      <span class="muted">{company.align === "clock" ? byClock : step ? textIn(step, "name") : "from its start"}</span>
      {!isOpen && (
        <button
          class="quiet"
          aria-label={`Remove ${caption}`}
          onClick={() => showWith(othersInUrl().filter((other) => other !== name))}
        >
          ×
        </button>
      )}
    </span>
  );
}

export function CompanyBar({ company }: { company: Company }) {
  const { members, align, isDated } = company;
  const { steps, step } = members[0]!;
  // The other runs' steps begin with this one, and may well be longer.
  const zoomOn = (step?: Row) => {
    const span = spanOfRow(step);
    return { range: "", zoom: step && formatSpan(around({ ...span, to: 2 * span.to - span.from }, 0.9)) };
  };
  return (
    <div class="toolbar company" role="region" aria-label="Runs on the timeline">
      {members.map((member) => (
        <Chip key={member.name} member={member} company={company} />
      ))}
      <span class="spacer" />
      <span class="muted">{isDated ? "Align by" : "Aligned by step, since not every run has a date"}</span>
      {isDated && (
        <Choice
          label="Align by"
          options={{ clock: "Wall clock", step: "Step start" }}
          value={align}
          onChange={(align) => push({ align, ...zoomOn(align === "step" ? step : undefined) })}
        />
      )}
      {align === "step" && steps.length > 1 && (
        <select
          class="picker"
          aria-label="Step to align"
          value={steps.indexOf(step!)}
          onChange={({ currentTarget: { value } }) => push({ at: value, ...zoomOn(steps[Number(value)]) })}
        >
          {steps.map((step, position) => (
            <option key={position} value={position}>
              {textIn(step, "name")}
            </option>
          ))}
        </select>
      )}
    </div>
  );
}
