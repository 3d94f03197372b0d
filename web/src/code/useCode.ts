import { useEffect, useMemo, useState } from "preact/hooks";
import { Code } from "./highlight";

/** Enough for a usual file, which so has its colours from the first frame. */
const FIRST_SLICE_MS = 50;
const SLICE_MS = 12;

/** The text's lines. The component renders again when a long one has been parsed. */
export function useCode(file: string, text: string | null): Code | undefined {
  const [, setParsed] = useState<Code>();
  const code = useMemo(() => {
    const code = text === null ? undefined : new Code(file, text);
    code?.advance(FIRST_SLICE_MS);
    return code;
  }, [file, text]);
  useEffect(() => {
    const go = () => (!code || code.advance(SLICE_MS) ? setParsed(code) : (timer = window.setTimeout(go)));
    let timer: number = window.setTimeout(go);
    return () => clearTimeout(timer);
  }, [code]);
  return code;
}
