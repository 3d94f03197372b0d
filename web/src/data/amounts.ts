// Flame graphs and comparisons lay out bytes and counts as they do time, and differ only in how they print them.

/** A reply whose keys end in `_us` where they ended in `_bytes` or `_count`. */
export function asTimes<T>(reply: T): T {
  if (Array.isArray(reply)) return reply.map(asTimes) as T;
  if (typeof reply !== "object" || reply === null) return reply;
  const entries = Object.entries(reply).map(([key, value]) => [
    key.replace(/_(bytes|count)$/, "_us"),
    asTimes<unknown>(value),
  ]);
  return Object.fromEntries(entries) as T;
}
