import { param, push } from "../state/location";

/** A checkbox whose URL parameter is `on` or absent. */
export function Switch({ name, label, about }: { name: string; label: string; about: string }) {
  const on = !!param(name);
  return (
    <label title={about}>
      <input type="checkbox" role="switch" checked={on} onChange={() => push({ [name]: on ? "" : "on" })} />
      {label}
    </label>
  );
}
