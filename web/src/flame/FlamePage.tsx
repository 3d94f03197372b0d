import type { Run } from "../data/source";
import { selectionInUrl } from "../state/selection";
import { Narrowing } from "../widgets/Narrowing";
import { FlameView } from "./FlameView";

export function FlamePage({ run }: { run: Run }) {
  return (
    <FlameView run={run} selection={selectionInUrl()} main>
      {run.source.live && <Narrowing />}
    </FlameView>
  );
}
