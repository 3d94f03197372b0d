import type { Run } from "../../data/source";
import { FlameView } from "../../flame/FlameView";
import { duration, moment, title } from "../../lib/format";
import { link, param, push } from "../../state/location";
import { DataTable } from "../../table/DataTable";
import { Choice } from "../../widgets/Choice";
import { Picker } from "../../widgets/Picker";
import type { Timeline } from "../model";
import { lengthOf, shifted, type Span } from "../span";
import { Panel } from "./Panel";

const TABLES = ["kernels", "hlo-ops", "ops", "lines"];

export function RangePanel({ run: open, timeline, range }: { run: Run; timeline: Timeline; range: Span }) {
  // Runs are never added up, so the figures are of one.
  const member = timeline.members.find(({ name }) => name === param("of")) ?? timeline.members[0];
  const run = member?.run ?? open;
  const { ranks, top } = run.report;
  const shown = (member ?? timeline).list.only ?? ranks;
  const tables = run.tables.filter(({ name }) => TABLES.includes(name) && top[name]?.total_rows);
  const tabs = { ...Object.fromEntries(tables.map(({ name }) => [name, title(name)])), flame: "Flame graph" };
  const tab = Object.hasOwn(tabs, param("tab")) ? param("tab") : Object.keys(tabs)[0]!;
  const table = tables.find(({ name }) => name === tab);
  const recorded = shifted(range, timeline.clockOffsetOf(param("rank"), member));
  const selection = { from: Math.max(0, recorded.from), to: Math.max(0, recorded.to), ranks: param("rank") };
  const resolution = lengthOf(range) / 1000;

  const heading = (
    <>
      <h2>{duration(lengthOf(range))}</h2>
      <span class="muted">
        {moment(range.from, resolution)} to {moment(range.to, resolution)}
      </span>
      <Choice label="Summary" options={tabs} value={tab} onChange={(tab) => push({ tab, sort: "", order: "" })} />
      {member && (
        <Picker
          label="Run of the figures"
          name="of"
          value={member.name}
          options={timeline.members.map(({ name, caption }) => [name, caption])}
          clears={{ rank: "", focus: "" }}
        />
      )}
      {ranks.length > 1 && (
        <select aria-label="Rank" value={param("rank")} onChange={(event) => push({ rank: event.currentTarget.value })}>
          <option value="">All ranks</option>
          {shown.map((rank) => (
            <option key={rank} value={rank}>
              Rank {rank}
            </option>
          ))}
        </select>
      )}
      {run.source.live && (
        <a href={link({ ...(member && { run: member.name }), page: tab, ...selection })}>Open as a page</a>
      )}
    </>
  );
  return (
    <Panel timeline={timeline} label="Selected range" heading={heading}>
      {table ? (
        <DataTable key={member?.name} source={run.source} table={table} query={selection} />
      ) : (
        <FlameView key={member?.name} run={run} selection={selection} />
      )}
    </Panel>
  );
}
