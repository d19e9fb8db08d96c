export { withoutCredentials } from '../credentials.js';
