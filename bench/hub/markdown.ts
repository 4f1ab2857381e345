// Tables in the form that the docs hold them.

export function formatUnit(value: number): string {
  const notation = value < 1e6 ? "standard" : "compact";
  return (value || 0).toLocaleString("en", { notation, maximumSignificantDigits: value < 100 ? 2 : 3 });
}

export function formatTable([heads, ...rows]: string[][]): string[] {
  return ["", ...[heads, heads.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`)];
}
