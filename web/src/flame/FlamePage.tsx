import type { Run } from "../data/source";
import { Narrowing, selectionInUrl } from "../widgets/Narrowing";
import { FlameView } from "./FlameView";

export function FlamePage({ run }: { run: Run }) {
  return (
    <FlameView run={run} selection={selectionInUrl()} main>
      {run.source.live && <Narrowing />}
    </FlameView>
  );
}
