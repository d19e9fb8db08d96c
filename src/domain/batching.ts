export * from './merging/batching.js';
