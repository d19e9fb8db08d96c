const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL/i;
const PASSWORD_IN_URL = /:\/\/[^/\s:]*:[^/\s]+@/;
/** A shorter value is as likely a word, which the code would then seem to lack. */
const LEAST_SECRET_CHARS = 8;

type Variables = Readonly<Record<string, string | undefined>>;

/** The variables that look like credentials, and those that are `named` as such. */
export function credentialsIn(variables: Variables, named: readonly string[] = []): string[] {
  return Object.keys(variables).filter((name) => {
    const value = variables[name] ?? '';
    const isLikely =
      SECRET_NAME.test(name) && !/^(\/|\d*$)/.test(value) && !name.startsWith('GIT_CONFIG_');
    return named.includes(name) || isLikely || PASSWORD_IN_URL.test(value);
  });
}

/** Replaces each secret with its name. */
export function redactor(
  secrets: readonly [name: string, value: string][],
): (text: string) => string {
  const longestFirst = secrets
    .filter(([, value]) => value.length >= LEAST_SECRET_CHARS)
    .sort(([, a], [, b]) => b.length - a.length);
  return (text) =>
    longestFirst.reduce(
      (rest, [name, value]) => rest.replaceAll(value, () => `[withheld: ${name}]`),
      text,
    );
}

export function isEnvFile(path: string): boolean {
  return /(^|\/)\.env(\.[^/]*)?$/i.test(path) && !/\.(example|sample|template)$/i.test(path);
}
