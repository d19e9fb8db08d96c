import { fileDelete } from './file-delete.js';
import { fileEdit } from './file-edit.js';
import { fileList } from './file-list.js';
import { fileRead } from './file-read.js';
import { fileSearch } from './file-search.js';
import { fileWrite } from './file-write.js';
import { gitCommit } from './git-commit.js';
import { shellExec } from './shell-exec.js';
import type { Tool } from './tool.js';

export const builtInTools: readonly Tool[] = [
  fileRead,
  fileList,
  fileSearch,
  fileWrite,
  fileEdit,
  fileDelete,
  shellExec,
  gitCommit,
];
