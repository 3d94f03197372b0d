import { useEffect, useState } from "preact/hooks";

export interface Load<T> {
  /** The last result, which stays while the next one loads so that the page does not flicker. */
  data?: T;
  error?: string;
  loading: boolean;
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Loads whenever `key` changes, and drops replies that come too late. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, key: unknown = null): Load<T> {
  const wanted = JSON.stringify(key);
  const [result, setResult] = useState<{ key?: string; data?: T; error?: string }>({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    load(signal).then(
      (data) => signal.aborted || setResult({ key: wanted, data }),
      (error) => signal.aborted || setResult({ key: wanted, error: messageOf(error) }),
    );
    return () => controller.abort();
  }, [wanted]);
  const loading = result.key !== wanted;
  return { data: result.data, error: loading ? undefined : result.error, loading };
}
