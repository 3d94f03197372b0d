/** Lets a chart and its table wait for one request for the same rows. It is cancelled once both have left. */
export function sharing<T>() {
  const underWay = new Map<string, { result: Promise<T>; controller: AbortController; waiting: number }>();
  return (key: string, load: (signal: AbortSignal) => Promise<T>, signal?: AbortSignal): Promise<T> => {
    const controller = new AbortController();
    const request = underWay.get(key) ?? { result: load(controller.signal), controller, waiting: 0 };
    const forget = () => underWay.get(key) === request && underWay.delete(key);
    underWay.set(key, request);
    request.waiting++;
    signal?.addEventListener("abort", () => {
      if (--request.waiting > 0) return;
      forget();
      request.controller.abort();
    });
    return request.result.finally(forget);
  };
}
