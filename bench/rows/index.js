import { badLeaves } from './bad-leaves.js';
import { besideLoop, codemod } from './cases.js';
import { cluster } from './cluster.js';
import { sed, waiting } from './commands.js';
import { flat, growth, resume, show, tree } from './overhead.js';
import { strategize } from './strategize.js';

const table = {
  flat,
  tree,
  growth,
  strategize,
  sed,
  codemod,
  'es5-ext': besideLoop('es5-ext', 4),
  'bad-leaves': badLeaves,
  waiting,
  show,
  resume,
  cluster,
};

export const TABLE = Object.keys(table);
export const ROWS = { ...table, sql: besideLoop('sql') };
