import type { Run } from "../data/source";
import { useLoad } from "../lib/useLoad";
import { link, param } from "../state/location";
import { SELECTION_KEYS, selectionInUrl } from "../state/selection";
import { Narrowing } from "../widgets/Narrowing";
import { Empty, Failure, Loading } from "../widgets/Status";
import { CallGraphView, callOptionsInUrl } from "./CallGraphView";

export function CallGraphPage({ run }: { run: Run }) {
  const { data, error } = useLoad((signal) => run.source.stacks(signal));
  if (error) return <Failure error={error} />;
  if (!data) return <Loading />;
  if (data.measures.length === 0)
    return <Empty title="No stacks" advice="Record with `steplens record`, or in PyTorch with `with_stack=True`" />;
  const { set, settings } = callOptionsInUrl(data.measures);
  const options = Object.entries(settings).map(([key, value]) => [`set.${key}`, value] as const);
  const narrowing = SELECTION_KEYS.map((key) => [key, param(key)] as const);
  const table = link({ page: "call-graph", set, ...Object.fromEntries([...options, ...narrowing]) });
  return (
    <CallGraphView run={run} measures={data.measures} query={selectionInUrl()}>
      {run.source.live && (
        <div class="toolbar">
          <Narrowing />
          <span class="spacer" />
          <a href={table}>Open as a table</a>
        </div>
      )}
    </CallGraphView>
  );
}
