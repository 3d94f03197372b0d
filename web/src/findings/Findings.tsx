// A card for each finding: its cost, its line, what was seen and what to try.
import type { Finding } from "../data/types";
import { capital, sentence, shortPath } from "../lib/format";
import { lineLink, stretchOnTimeline } from "../state/links";
import { link } from "../state/location";
import { Prose } from "../widgets/Status";
import "./findings.css";

/** Each rule's heading, and the page that says more. A rule that is not here is headed by its name. */
const RULES = new Map<string, [heading: string, page?: string, caption?: string]>([
  ["input", ["Waiting for input", "input-steps", "Input by step"]],
  ["compile", ["Compilation"]],
  ["straggler", ["A straggler", "rank-waits", "Waits by rank"]],
  ["stall", ["A stalled step", "steps", "Steps"]],
  ["launch", ["Bound by launches", "launches", "Launches"]],
  ["host", ["Host code", "lines", "Lines"]],
  ["sync", ["Blocking synchronisation", "idle", "Idle time"]],
  ["communication", ["Exposed communication", "collectives", "Collectives"]],
  ["pageable", ["Copies from pageable memory", "copies", "Copies"]],
  ["copy", ["Exposed copies", "copies", "Copies"]],
  ["fp32", ["Matmuls in fp32", "kernel-stats", "Kernels"]],
  ["layout", ["Layout copies"]],
  ["gc", ["Garbage collection"]],
  ["hot-line", ["A hot line", "functions", "Functions"]],
  ["leak", ["A leak", "footprint", "Footprint"]],
  ["copying", ["Copying", "footprint", "Copies by line"]],
  ["checkpoint", ["Checkpoints", "lines", "Lines"]],
  ["gil", ["Contention for the GIL", "threads", "Threads"]],
]);

function Place({ finding: { file, line, function: name, call, rank, step } }: { finding: Finding }) {
  return (
    <p class="place">
      {file !== null && (
        <span>
          <a href={lineLink(file, line)} title={file}>
            {shortPath(file)}:{line}
          </a>
          {name && ` in ${name}`}
        </span>
      )}
      {call && (
        <code class="clipped" title={call}>
          {call}
        </code>
      )}
      {rank !== null && <span>Rank {rank}</span>}
      {step !== null && <span>Step {step}</span>}
    </p>
  );
}

function FindingCard({ finding }: { finding: Finding }) {
  const { kind, cost_fraction: cost, start_us: start, end_us: end, rank } = finding;
  const [heading, page, caption] = RULES.get(kind) ?? [capital(kind)];
  return (
    <article class="card finding" aria-label={heading}>
      {kind === "leak" ? (
        <div class="cost">
          <strong>Leak</strong>
          <span class="muted">Costs memory, not time</span>
        </div>
      ) : (
        <div class="cost" title="The share of the wall time that fixing it could win">
          <strong>{(100 * cost).toFixed(0)}%</strong>
          <span class="meter">
            <i style={{ width: `${100 * cost}%` }} />
          </span>
          <span class="muted">{heading}</span>
        </div>
      )}
      <div>
        <h2>
          <Prose text={finding.message} />
        </h2>
        <Place finding={finding} />
        {finding.code && (
          <code class="clipped" title={finding.code}>
            {finding.code}
          </code>
        )}
        <ul aria-label="Evidence">
          {finding.evidence.map((text) => (
            <li key={text}>
              <Prose text={text} />
            </li>
          ))}
        </ul>
      </div>
      <div class="advice">
        <p>
          <b>Advice:</b> <Prose text={sentence(finding.advice)} />
        </p>
        <p class="place">
          {start !== null && end !== null && (
            <a href={link({ ...stretchOnTimeline(start, end - start, rank ?? undefined), clock: "" })}>
              Show on the timeline →
            </a>
          )}
          {page && <a href={link({ page })}>{caption} →</a>}
        </p>
      </div>
    </article>
  );
}

export function Findings({ findings }: { findings: Finding[] }) {
  return (
    <section class="findings" aria-label="Findings">
      {findings.map((finding, i) => (
        <FindingCard key={i} finding={finding} />
      ))}
      {findings.length === 0 && (
        <p class="card calm">
          <b>No findings.</b> <span class="muted">None of the known causes of lost time stands out.</span>
        </p>
      )}
    </section>
  );
}
