// The header's button, and the dialog that takes a capture from running jobs.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../lib/useLoad";
import { toHash } from "../state/location";
import { Messages, Prose } from "../widgets/Status";
import { type CaptureState, captureState, type Job, startCapture, stopCapture } from "./api";
import { CaptureForm, FORM_ID } from "./CaptureForm";
import "./capture.css";

const POLL_MS = 250;

function Result({ job, onOpen }: { job: Job; onOpen: () => void }) {
  const isRecording = job.state === "recording" && job.progress < 1;
  return (
    <section aria-label="Result" aria-live="polite">
      {job.state !== "over" && (
        <p class="doing">
          {isRecording ? "Recording…" : "Waiting for the data…"}
          {isRecording ? <progress key="known" value={job.progress} /> : <progress />}
        </p>
      )}
      <Messages kind="Warning" texts={[...new Set(job.warnings)]} />
      <ul class="notes">
        {job.notes.map((note, position) => (
          <li key={position}>{note}</li>
        ))}
      </ul>
      {job.state === "over" && job.runs.length === 0 && <p>Nothing was captured.</p>}
      {job.runs.map((run) => (
        <a key={run} href={toHash({ run })} onClick={onOpen}>
          Open {run}
        </a>
      ))}
    </section>
  );
}

export function CaptureButton() {
  const dialog = useRef<HTMLDialogElement>(null);
  const [state, setState] = useState<CaptureState>();
  const [error, setError] = useState("");
  const [replies, setReplies] = useState(0);
  // The dialog stays out of the page until it is first wanted, and keeps what was typed from then on.
  const [openings, setOpenings] = useState(0);
  useLayoutEffect(() => dialog.current?.showModal(), [openings]);
  const follow = (reply: Promise<CaptureState>) =>
    void reply
      .then(
        (state) => (setState(state), setError("")),
        (error) => setError(messageOf(error)),
      )
      .then(() => setReplies((count) => count + 1));
  const job = state?.latest;
  const isBusy = !!job && job.state !== "over";
  useEffect(() => follow(captureState()), []);
  useEffect(() => {
    const timer = isBusy ? setTimeout(() => follow(captureState()), POLL_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isBusy, replies]);
  if (!state?.offered) return null;

  const close = () => dialog.current?.close();
  const show = () => {
    setOpenings(openings + 1);
    follow(captureState());
  };
  return (
    <>
      <button title="Trace a running job" onClick={show}>
        {isBusy ? "Capturing…" : "Capture"}
      </button>
      {openings > 0 && (
        <dialog ref={dialog} class="capture" aria-label="Capture from running jobs">
          <h2>Capture from running jobs</h2>
          <p class="muted">
            {state.logdir ? (
              <>
                <Prose text="Each needs a profiler server, as from `jax.profiler.start_server(9012)`. " />
                The trace goes to <code>{state.logdir}</code>.
              </>
            ) : (
              <Prose text="A capture needs a folder to go to. Start the viewer on one, as in `steplens view logs/`." />
            )}
          </p>
          {state.logdir && <CaptureForm disabled={isBusy} onOrder={(order) => follow(startCapture(order))} />}
          {error ? <Messages kind="Warning" texts={[error]} /> : job && <Result job={job} onOpen={close} />}
          <footer>
            <button onClick={close}>Close</button>
            {isBusy ? (
              <button key="stop" onClick={() => follow(stopCapture())}>
                {job.state === "recording" ? "Stop and keep" : "Stop waiting"}
              </button>
            ) : (
              <button key="start" class="primary" form={FORM_ID} disabled={!state.logdir}>
                Start
              </button>
            )}
          </footer>
        </dialog>
      )}
    </>
  );
}
