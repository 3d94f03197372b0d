// What stands in for content that is loading, absent or broken.
import type { ComponentChildren } from "preact";
import { sentence } from "../lib/format";

/** The app's own messages put commands between backticks. */
export function Prose({ text }: { text: string }) {
  return <>{text.split("`").map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</>;
}

export function Messages({ kind, texts, card }: { kind: "Warning" | "Note"; texts: string[]; card?: boolean }) {
  if (texts.length === 0) return null;
  return (
    <ul class={`${card ? "card " : ""}messages ${kind.toLowerCase()}`} aria-label={`${kind}s`}>
      {texts.map((text) => (
        <li key={text}>
          <b>{kind}:</b> <Prose text={kind === "Note" ? sentence(text) : text} />
        </li>
      ))}
    </ul>
  );
}

export function Loading({ label = "Loading…", progress }: { label?: string; progress?: number | null }) {
  return (
    <div class="status" role="status" aria-busy="true">
      <p>{label}</p>
      {progress ? <progress key="known" value={progress} aria-label={label} /> : <progress aria-label={label} />}
    </div>
  );
}

export function Empty(props: { title: string; advice?: string; children?: ComponentChildren }) {
  return (
    <div class="status" role="status">
      <h2>{props.title}</h2>
      {props.advice && (
        <p>
          <Prose text={sentence(props.advice)} />
        </p>
      )}
      {props.children}
    </div>
  );
}

export function Failure(props: { title?: string; error: string; children?: ComponentChildren }) {
  return (
    <div class="status failure" role="alert">
      <h2>{props.title ?? "This cannot be shown"}</h2>
      <p>
        <Prose text={props.error} />
      </p>
      {props.children}
    </div>
  );
}
