import { z } from 'zod';

import { digestOf } from '../../domain/digest.js';
import { Problem } from '../../domain/problem.js';
import type { RegisterKind, Registers } from '../../services/registers/registers.js';

/** Raise it for a change that an earlier release would misread, and keep reading the old form. */
const VERSION = 1;
const MAX_TRIES = 1000;

/** Any name, as a part of a key. */
export function keyPart(name: string): string {
  return digestOf(name, 24);
}

/** One kind of register, with its schema. */
export class Register<Value> {
  readonly #schema: z.ZodType<{ data: Value }>;

  constructor(
    private readonly kind: RegisterKind,
    data: z.ZodType<Value>,
  ) {
    this.#schema = z.object({ version: z.literal(VERSION), data });
  }

  async read(registers: Registers, key: string): Promise<Value | undefined> {
    return this.#checked((await registers.read(this.kind, key)).value);
  }

  /**
   * Resolves to the value that `change` has given, once that is stored. It runs again if another
   * process got in between. To write nothing, it gives back what it was given.
   */
  async update<Next extends Value | undefined>(
    registers: Registers,
    key: string,
    change: (value: Value | undefined) => Next | Promise<Next>,
  ): Promise<Next> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const { value, revision } = await registers.read(this.kind, key);
      const before = this.#checked(value);
      const data = await change(before);
      if (data === before) return data;
      if (await registers.swap(this.kind, key, { version: VERSION, data }, revision)) return data;
    }
    const message = `The stored ${this.kind} changed ${MAX_TRIES} times during one update.`;
    throw new Problem('unavailable', message, 'Try again.');
  }

  #checked(value: unknown): Value | undefined {
    if (value === undefined) return undefined;
    const { data: stored } = this.#schema.safeParse(value);
    if (stored) return stored.data;
    const message = `The stored ${this.kind} cannot be read, and may be that of a newer release.`;
    throw new Problem('journal_failed', message, 'Upgrade cleveragents-ts to open it.');
  }
}
