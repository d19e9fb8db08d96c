export * from './scheduling/agenda.js';
