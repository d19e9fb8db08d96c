import { besideLoop, codemod } from './cases.js';
import { sed, waiting } from './commands.js';
import { strategize } from './strategize.js';

const table = { strategize, sed, codemod, 'es5-ext': besideLoop('es5-ext', 4), waiting };

export const TABLE = Object.keys(table);
export const ROWS = { ...table, sql: besideLoop('sql') };
