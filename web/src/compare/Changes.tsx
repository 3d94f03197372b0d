// Where a step's time differs, as bars to the left for faster and to the right for slower.
import { Card } from "../charts/Card";
import type { Change, Diff, Unit } from "../data/types";
import { formatValue, shortPath, signed } from "../lib/format";
import { lineLink } from "../state/links";
import { param, push } from "../state/location";
import { Choice } from "../widgets/Choice";

export const MOST_CHANGES = 50;

const LISTS = { changes: "Lines", modules: "Modules", ops: "Ops", kernels: "Kernels" };
type List = keyof typeof LISTS;

function ChangeRow({ change, most, unit }: { change: Change; most: number; unit: Unit }) {
  const amount = (value: number) => formatValue(value, unit);
  const time = (value: number) => (value > 0 ? amount(value) : "–");
  const { name, file, line, delta_us: delta } = change;
  return (
    <div role="row">
      <span role="cell" class="clipped" title={name}>
        {file !== null && (
          <a href={lineLink(file, line)} title={file}>
            {shortPath(file)}:{line}
          </a>
        )}{" "}
        {name}
      </span>
      <span role="cell">{time(change.base_us)}</span>
      <span role="cell">{time(change.new_us)}</span>
      <b role="cell">{signed(delta, amount)}</b>
      <span class="diverging" aria-hidden="true">
        <i class={delta > 0 ? "slower" : "faster"} style={{ width: `${(50 * Math.abs(delta)) / most}%` }} />
      </span>
    </div>
  );
}

export function Changes({ diff }: { diff: Diff }) {
  const lists = (Object.keys(LISTS) as List[]).filter((list) => diff[list].length > 0);
  const list = lists.find((list) => list === param("list")) ?? "changes";
  const changes = diff[list].filter((change) => change.delta_us !== 0);
  const most = Math.max(...changes.map((change) => Math.abs(change.delta_us)));
  const kind = diff.kinds[0]?.kind;
  const captions = diff.measure === null ? LISTS : { ...LISTS, ops: "Functions" };
  const choice = (
    <Choice
      label="Changes by"
      options={Object.fromEntries(lists.map((list) => [list, captions[list]]))}
      value={list}
      onChange={(list) => push({ list })}
    />
  );
  return (
    <Card
      title={diff.whole_runs ? "Changes" : `Changes in one ${kind ? `${kind} ` : ""}step`}
      size="full"
      aside={choice}
    >
      {changes.length === 0 ? (
        <p class="muted">Nothing differs.</p>
      ) : (
        <div class="changes" role="table" aria-label={captions[list]} tabIndex={0}>
          <div role="row" class="muted">
            {["name", "base", "new", "change"].map((heading) => (
              <span key={heading} role="columnheader">
                {heading}
              </span>
            ))}
            <span class="directions" aria-hidden="true">
              {diff.unit === "us" ? "← faster | slower →" : "← less | more →"}
            </span>
          </div>
          {changes.map((change, i) => (
            <ChangeRow key={i} change={change} most={most} unit={diff.unit} />
          ))}
        </div>
      )}
      {changes.length === MOST_CHANGES && <p class="remark">The {MOST_CHANGES} largest.</p>}
    </Card>
  );
}
