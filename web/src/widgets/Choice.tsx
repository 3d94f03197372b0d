interface Props {
  label: string;
  /** Each value with its caption. */
  options: Record<string, string>;
  value: string;
  onChange: (value: string) => void;
}

/** A row of buttons of which one is pressed. */
export function Choice({ label, options, value, onChange }: Props) {
  return (
    <div class="choice" role="group" aria-label={label}>
      {Object.entries(options).map(([option, caption]) => (
        <button key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
          {caption}
        </button>
      ))}
    </div>
  );
}
