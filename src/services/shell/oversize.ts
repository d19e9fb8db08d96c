/** Linux refuses a longer argument or variable. */
export const MAX_ARGUMENT_BYTES = 128 * 1024;

/** What a shell answers for a command that it cannot start. */
export const CANNOT_START = 126;

export function isOversize(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'E2BIG';
}

/** The output of a command that the system has refused for its size. It names the largest part. */
export function oversizeNote(script: string, env: NodeJS.ProcessEnv): string {
  const [name, bytes] = Object.entries({ ...env, 'its text': script })
    .map(([name, value = '']) => [name, Buffer.byteLength(value)] as const)
    .reduce((largest, part) => (part[1] > largest[1] ? part : largest));
  const [size, limit] = [bytes, MAX_ARGUMENT_BYTES].map((one) => Math.round(one / 1024));
  return `The command is too long for this system: ${name} has ${size} KiB. Keep it under ${limit} KiB, and put the rest in a file.\n`;
}
