import { Fragment } from "preact";
import type { EventDetails } from "../../data/types";
import { count, duration, moment } from "../../lib/format";
import { sourceLink } from "../../state/links";
import { Prose } from "../../widgets/Status";
import { goTo } from "../actions";
import type { Timeline } from "../model";
import { Panel } from "./Panel";

const EXPORT_NOTE = "An exported page holds no arguments or links. `steplens view` has them.";

interface FieldsProps {
  heading: string;
  fields: Record<string, unknown>;
  absent?: string;
  /** The field that holds a place in the source. */
  link?: string;
  /** The run whose source that is, if not the open one. */
  run?: string;
}

function Fields({ heading, fields, absent, link, run }: FieldsProps) {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return (
    <section>
      <h3>{heading}</h3>
      {entries.length === 0 && (
        <p class="muted">
          <Prose text={absent ?? "None"} />
        </p>
      )}
      <dl>
        {entries.map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>
              {name === link && typeof value === "string" ? (
                <a href={sourceLink(value, run)}>{value}</a>
              ) : typeof value === "string" ? (
                value
              ) : (
                JSON.stringify(value)
              )}
            </dd>
          </Fragment>
        ))}
      </dl>
    </section>
  );
}

function Links({ timeline, event }: { timeline: Timeline; event: EventDetails }) {
  const left = event.total_links - event.links.length;
  return (
    <section>
      <h3>Links</h3>
      {event.links.map((link, i) => (
        <button key={i} class="link" title={link.name} onClick={() => goTo(timeline, link)}>
          <span class="muted">{link.relation}</span> {link.name}
        </button>
      ))}
      {left > 0 && <p class="muted">and {count(left)} more</p>}
    </section>
  );
}

export function EventPanel({ timeline, event }: { timeline: Timeline; event: EventDetails }) {
  const known = Object.entries(event.facts).filter(([, value]) => value !== null);
  const facts = {
    start: moment(event.start_us, 0.001),
    duration: event.duration_us ? moment(event.duration_us, 0.001) : undefined,
    ...Object.fromEntries(known),
    // The heading cuts a long name short.
    name: event.name.length > 80 ? event.name : undefined,
  };
  const heading = (
    <>
      <h2 title={event.name}>{event.name}</h2>
      <span class="badge">{event.kind}</span>
      {!!event.duration_us && <span class="muted">{duration(event.duration_us)}</span>}
    </>
  );
  return (
    <Panel timeline={timeline} label="Selected event" heading={heading}>
      <div class="details" tabIndex={0}>
        <Fields heading="Event" fields={facts} link="source" run={event.run} />
        <Fields heading="Arguments" fields={event.args} absent={timeline.source.live ? undefined : EXPORT_NOTE} />
        {event.links.length > 0 && <Links timeline={timeline} event={event} />}
      </div>
    </Panel>
  );
}
