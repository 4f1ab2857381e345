const MAX_ENTRIES = 512;
const MAX_KEY_BYTES = 256;

/** Remembers what `compile` makes of short texts. Programs use few, so a full cache simply starts again. */
export function cached<Compiled>(compile: (text: string) => Compiled): (text: string) => Compiled {
  const entries = new Map<string, Compiled>();
  let lastText: string | undefined;
  let last: Compiled;
  return (text) => {
    if (text === lastText) return last;
    const known = entries.get(text);
    if (known !== undefined) {
      lastText = text;
      last = known;
      return known;
    }
    const compiled = compile(text);
    if (entries.size === MAX_ENTRIES) entries.clear();
    if (text.length <= MAX_KEY_BYTES) entries.set(text, compiled);
    return compiled;
  };
}
