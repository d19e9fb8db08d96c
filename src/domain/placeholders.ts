/** `{file}` or `{files}` in a command. `${file}` is the shell's own, and `\{file}` is escaped. */
export const PLACEHOLDER = /(?<![$\\])\{(files?)\}/g;

export function placeholdersIn(command: string): Set<string> {
  return new Set(Array.from(command.matchAll(PLACEHOLDER), ([, name]) => String(name)));
}

export function usesPaths(command: string): boolean {
  return placeholdersIn(command).size > 0;
}
