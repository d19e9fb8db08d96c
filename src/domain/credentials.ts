/** Keys that their makers mark as such. */
const MARKED = [
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[^]*?(-----END [A-Z ]{0,50}-----|$)/,
  /\b(AKIA|ASIA)[A-Z\d]{16}\b/,
  /\b(gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[abprs]-|[sr]k_(live|test)_|sk-|AIza)(?=[\w-]{0,60}\d)[\w-]{20,}/,
  /(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*/,
];

const NAME = String.raw`(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|secret|private|signing|encryption)[_ -]?key(?:_base)?)["']?`;
const ASSIGNS = String.raw`[ \t]{0,40}(?::=|=>|[:=])[ \t]{0,40}`;
const CHAR = String.raw`[\w+/!#%@&*^~?$=-]`;
/** A full stop ends a value. A call or a member is code. */
const END = String.raw`(?!${CHAR}|\(|\.\w)`;
/** A long one is taken however it ends, so that no text is read again from each name in it. */
const VALUE = `(?:${CHAR}{200,}|${CHAR}{8,199}${END})`;
/** What says how a secret is kept, such as `base64-encoded`, `Uint8Array` or `256-bit`. */
const FORM = String.raw`(?:(?:base|sha|md|utf|aes|argon|pbkdf|oauth|ed|[ehr]s|(?:big)?u?int)-?\d+[a-z-]*|\d+-[a-z-]+)${END}`;
const MIXED = String.raw`(?![$=]|${FORM})(?=${CHAR}{0,60}\d)(?=${CHAR}{0,60}[a-z])${VALUE}`;

/** It ends at the last `@`, as it does for whatever reads the address. */
const URL_PASSWORD = String.raw`(?<=:\/\/[^/\s:]{0,200}:)[^/\s]+(?=@)`;
const ANY_LOGIN = new RegExp(
  String.raw`${URL_PASSWORD}|(?<=\b(Bearer|Authorization: Basic) )[\w.~+/=-]{8,}`,
  'gi',
);

/** Values that what comes before them gives away. */
const ANNOUNCED = [
  new RegExp(`(?![$<{[])${URL_PASSWORD}`),
  /(?<=\b(Bearer|Basic) )(?=[\w.~+/-]{0,60}\d)[\w.~+/-]{16,}=*/,
  // Whatever is assigned in quotes, but for a placeholder.
  new RegExp(String.raw`(?<=${NAME}${ASSIGNS}(["']))(?![\s$<{[,;)])(?:(?!\1).){1,500}(?=\1)`, 'i'),
  new RegExp(String.raw`(?=\S)(?<=${NAME}(?:${ASSIGNS}| is:? | )["'\x60]?)${MIXED}`, 'i'),
  // With no digit, it has to be set as a variable is, or be longer than a word.
  new RegExp(String.raw`(?<=${NAME.toUpperCase()}=)(?![$=/])(?=${CHAR}{0,60}[a-z])${VALUE}`),
  new RegExp(String.raw`(?=[a-z]{15})(?<=[Pp]ass(?:word|phrase)${ASSIGNS})[a-z]+${END}`),
];

const PATTERNS = [...MARKED, ...ANNOUNCED].map(
  ({ source, flags }) => new RegExp(source, `${flags}g`),
);

/** Withholds what has the shape of a credential. It needs to know no value. */
export function withoutCredentials(text: string): string {
  return PATTERNS.reduce((rest, pattern) => rest.replace(pattern, '[withheld: credential]'), text);
}

/** The same for a text that need not stay readable, so that a login goes whatever it holds. */
export function withoutLogins(text: string): string {
  return withoutCredentials(text.replace(ANY_LOGIN, '[withheld]'));
}
