/** The files that one file imports, each with the number of names that it takes from there. */
export type Scanner = (path: string) => Promise<[imported: string, strength: number][]>;
