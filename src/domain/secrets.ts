const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|WEBHOOK|(^|_)(PASS|PAT|SK|DSN|SALT)$|_PWD$/i;
/** A key in base64 may start with a slash too. */
const PATH_OR_NUMBER = /^(\/(?![a-z\d/+]{39,}=*$)|\d*$)/i;
const RANDOM_RUN = /[a-z\d]{16,}/gi;
const PASSWORD_IN_URL = /:\/\/[^/\s:]*:[^/\s]+@/;
/** A short value or a plain word, such as `postgres`, is as likely code, which would then seem to lack it. */
const TELLING_VALUE = /^(?=.{8})(?=.*\P{L}|.{20})/su;
const WITHHELD = /\[withheld: \w+\]/;

type Variables = Readonly<Record<string, string | undefined>>;

/** The variables that look like credentials, and those that are `named` as such. */
export function credentialsIn(variables: Variables, named: readonly string[] = []): string[] {
  return Object.keys(variables).filter((name) => {
    const value = variables[name] ?? '';
    const isLikely =
      SECRET_NAME.test(name) && !PATH_OR_NUMBER.test(value) && !name.startsWith('GIT_CONFIG_');
    return named.includes(name) || isLikely || PASSWORD_IN_URL.test(value);
  });
}

/** A `.env` file is where secrets are kept, so there a value that looks random is one under any name. */
export function credentialsInFile(variables: Variables): string[] {
  const isRandom = (name: string): boolean =>
    (variables[name]?.match(RANDOM_RUN) ?? []).some((run) => /\d/.test(run) && /\D/.test(run));
  return credentialsIn(variables, Object.keys(variables).filter(isRandom));
}

/** Replaces each secret with its name. */
export function redactor(
  secrets: readonly [name: string, value: string][],
): (text: string) => string {
  const longestFirst = secrets
    .filter(([, value]) => TELLING_VALUE.test(value))
    .sort(([, a], [, b]) => b.length - a.length);
  return (text) =>
    longestFirst.reduce(
      (rest, [name, value]) => rest.replaceAll(value, () => `[withheld: ${name}]`),
      text,
    );
}

/** What an agent is told if it is about to write that name in a secret's place. */
export function objectionToWithheld(input: unknown): string | undefined {
  const [marker] = WITHHELD.exec(JSON.stringify(input ?? null)) ?? [];
  return marker && `${marker} stands for a secret, and is not in the file. Edit around it.`;
}

export function isEnvFile(path: string): boolean {
  return /(^|\/)\.env(\.[^/]*)?$/i.test(path) && !/\.(example|sample|template)$/i.test(path);
}
