// What a whole run did with AWS Neuron. Each figure is there only if it is known.
import { Figure, type FigureProps } from "../charts/Figures";
import type { Neuron } from "../data/types";
import { bytes, duration, percent } from "../lib/format";

export function NeuronFigures({ neuron }: { neuron: Neuron | null }) {
  if (!neuron) return null;
  const shown = (value: number | null, format: (value: number) => string) => (value === null ? "" : format(value));
  const figures: FigureProps[] = [
    {
      label: "NRT %",
      value: shown(neuron.nrt_fraction, percent),
      remark: shown(neuron.nrt_us, duration),
      about: "The share of the time with a thread in Neuron's runtime.",
    },
    {
      label: "NC time",
      value: shown(neuron.neuroncore_us, duration),
      remark: shown(neuron.neuroncore_sum_us, (sum) => `${duration(sum)} over all cores`),
      about: "The time with any NeuronCore running a model.",
    },
    {
      label: "Device unused",
      value: shown(neuron.device_unused_fraction, percent),
      about: "The share of the time with no NeuronCore running.",
    },
    { label: "NeuronCore use", value: shown(neuron.utilization_fraction, percent), remark: "The monitor's mean" },
    { label: "Device memory", value: shown(neuron.peak_device_bytes, bytes), remark: "The most of one process" },
  ];
  return (
    <div class="figures">{figures.map((figure) => figure.value && <Figure key={figure.label} {...figure} />)}</div>
  );
}
