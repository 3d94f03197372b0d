import type { TableQuery } from "../data/source";
import type { TableInfo } from "../data/types";
import { param } from "../state/location";
import { selectionInUrl } from "../state/selection";

export const flagsInUrl = () => param("set").split(",").filter(Boolean);

/** Those of these options that the URL gives a value. */
export const settingsInUrl = (names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, param(`set.${name}`)] as const).filter(([, value]) => value));

/** The URL's selection, and those of its options that the table has. The tables of a tool share the URL's. */
export function queryInUrl(table: TableInfo): TableQuery {
  const names = table.options.map(({ name }) => name);
  const flags = flagsInUrl().filter((flag) => names.includes(flag));
  return { ...selectionInUrl(), set: flags.join(","), settings: settingsInUrl(names) };
}

export function sortInUrl(table: TableInfo): Pick<TableQuery, "sort" | "order"> {
  const sort = table.columns.some(({ name }) => name === param("sort")) ? param("sort") : "";
  return { sort, order: sort && param("order") };
}
