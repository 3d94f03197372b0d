import type { ComponentChildren } from "preact";
import { count, plural } from "../lib/format";
import type { Load } from "../lib/useLoad";
import type { Rows } from "../table/useRows";
import { Prose } from "../widgets/Status";
import "./charts.css";

export interface CardProps {
  title: string;
  size?: "wide" | "full";
  /** Controls or a remark, beside the title. */
  aside?: ComponentChildren;
}

export function Card({
  title,
  size,
  aside,
  busy,
  children,
}: CardProps & { busy?: boolean; children: ComponentChildren }) {
  return (
    <section class={`card chart ${size ?? ""} ${busy ? "stale" : ""}`} aria-label={title} aria-busy={busy}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

interface Props extends CardProps {
  load: Load<Rows>;
  /** Whether the chart stands for the whole table, and so must say when it has only some of it. */
  whole?: boolean;
  /** Gives nothing if the rows hold nothing to draw. */
  children: (data: Rows) => ComponentChildren;
}

/** A chart of a table. With nothing to draw there is no card, since the table says why. */
export function RowsCard({ load: { data, error, loading }, whole, children, ...card }: Props) {
  // The table below announces what loads or fails, which each card need not do again.
  if (!data)
    return (
      <Card {...card} busy={loading}>
        <p class="status muted">
          <span>
            <Prose text={error ?? "Loading…"} />
          </span>
        </p>
      </Card>
    );
  const chart = data.rows.length > 0 && children(data);
  if (!chart) return null;
  return (
    <Card {...card} busy={loading}>
      {chart}
      {whole && data.rows.length < data.page.total && (
        <p class="remark">
          Drawn from {count(data.rows.length)} of {plural(data.page.total, "row")}.
        </p>
      )}
    </Card>
  );
}

export function Legend({ title, entries }: { title?: string; entries: { label: string; colour: string }[] }) {
  return (
    <p class="legend">
      {title}
      {entries.map(({ label, colour }) => (
        <span key={label}>
          <i class="swatch" style={{ background: colour }} />
          {label}
        </span>
      ))}
    </p>
  );
}
