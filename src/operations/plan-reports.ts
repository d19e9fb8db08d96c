export * from './plans/reports.js';
