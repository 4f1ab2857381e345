import { byteStringToText } from "./byte-text.ts";

const LOOK_BEHIND_BYTES = 200;

/** Habits from other languages. `¦` stands where the parser gave up, in the text around it on that line. */
const SLIPS: [RegExp, string][] = [
  [/¦!=/, "Lua writes 'not equal' as ~="],
  [/¦!/, "Lua writes ! as not"],
  [/&¦&/, "Lua writes && as and"],
  [/\|¦\|/, "Lua writes || as or"],
  [/==¦=/, "Lua writes === as =="],
  [/\*¦\*/, "Lua writes a power as x ^ y"],
  [/¦(?:[-+*/%]|\.\.)=|¦\+\+/, "Lua has no compound assignment: write x = x + 1"],
  [/¦\/[/*]|^\s*¦#/, "a comment starts with --"],
  [/¦[\u201c\u201d\u2018\u2019]/, "this is a typographic quote: use \" or '"],
  [/¦[\u00a0\u200b\ufeff]/, "this is an invisible character: delete it or type a plain space"],
  [/¦\P{ASCII}/u, "outside strings and comments, Lua allows only ASCII"],
  [/¦`/, "join strings with .. or use string.format"],
  [/¦\?/, "write a and b or c for a choice, and a and a.b for a field that may be missing"],
  [/^\s*(?:let|var|const)\s+¦/, "declare a variable with local"],
  [/\bcontinue\s*¦|^\s*continue\b/, "Lua has no continue: use goto with a label at the end of the loop"],
  [/^\s*(?:elif|elsif)\b/, "Lua spells it elseif"],
  [/^\s*(?:if|elseif|while|until)\b.*¦=(?!=)/, "compare with ==; a single = assigns"],
  [/=\s*¦\[(?![[=])/, "a list is written with braces: { 1, 2, 3 }"],
  [/[{,]\s*"[^"]*"\s*¦:/, 'a field is written name = value, or ["name"] = value'],
];

/** Advice for a syntax error at `offset`, if it looks like a common slip. */
export function hintAt(source: string, offset: number): string | undefined {
  const lineStart = source.lastIndexOf("\n", offset - 1) + 1;
  const before = source.slice(Math.max(lineStart, offset - LOOK_BEHIND_BYTES), offset);
  const around = `${byteStringToText(before)}¦${byteStringToText(source.slice(offset, offset + 4))}`;
  return SLIPS.find(([slip]) => slip.test(around))?.[1];
}
