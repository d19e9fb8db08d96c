/** What is kept for each user, or for each user and project. */
export type RegisterKind = 'trust' | 'triggers';

export interface Revised {
  /** Undefined, with the revision 0, where none was ever written. */
  value: unknown;
  revision: number;
}

/**
 * Small values of JSON that outlast plans, and change only by compare-and-set. A key is made of
 * letters, digits and dashes. Every method rejects with a Problem if the store fails.
 */
export interface Registers {
  read(kind: RegisterKind, key: string): Promise<Revised>;
  /** Resolves to false if another has written since `revision`. */
  swap(kind: RegisterKind, key: string, value: unknown, revision: number): Promise<boolean>;
  keys(kind: RegisterKind, prefix: string): Promise<string[]>;
}
