/** What two spellings of a name share. Editors and file systems differ in both case and Unicode form. */
const folded = (name: string): string => name.toUpperCase().toLowerCase().normalize();

/** The one of `names` that `wanted` is, or else the only one that it is in another spelling. */
export function findName(wanted: string, names: readonly string[]): string | undefined {
  if (names.includes(wanted)) return wanted;
  const alike = names.filter((name) => folded(name) === folded(wanted));
  return alike.length === 1 ? alike[0] : undefined;
}

/** `text`, and what looks the same. macOS and some editors write `é` as two code points. */
export function unicodeForms(text: string): string[] {
  return [...new Set([text, text.normalize('NFC'), text.normalize('NFD')])];
}

/** The form of `text` that is among `known`, if one is. */
export function formIn(known: { has(text: string): boolean }, text: string): string | undefined {
  return unicodeForms(text).find((form) => known.has(form));
}
