/** Keys that their makers mark as such. */
const MARKED = [
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[^]*?(-----END [A-Z ]{0,50}-----|$)/,
  /\b(AKIA|ASIA)[A-Z\d]{16}\b/,
  /\b(gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[abprs]-|[sr]k_(live|test)_|sk-|AIza)(?=[\w-]{0,60}\d)[\w-]{20,}/,
  /(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*/,
];
/** Values that what comes before them gives away. */
const ANNOUNCED = [
  /(?<=:\/\/[^/\s:@]{0,100}:)(?![$<{[])[^/\s@]+(?=@)/,
  /(?<=\b(Bearer|Basic) )(?=[\w.~+/-]{0,60}\d)[\w.~+/-]{16,}=*/,
  /(?<=(passw(or)?d|secret|token|api[_-]?key|access[_-]?key)["']?( ?[:=] ?| is | )["']?)(?=[\w+/!#%-]{0,60}\d)(?=[\w+/!#%-]{0,60}[a-z])[\w+/!#%-]{8,}=*(?![\w.(])/i,
];

const PATTERNS = [...MARKED, ...ANNOUNCED].map(
  ({ source, flags }) => new RegExp(source, `${flags}g`),
);

/** Withholds what has the shape of a credential. Memory outlasts the environment that knows the values. */
export function withoutCredentials(text: string): string {
  return PATTERNS.reduce((rest, pattern) => rest.replace(pattern, '[withheld: credential]'), text);
}
