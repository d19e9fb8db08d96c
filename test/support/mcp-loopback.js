// Loaded before a server that would listen on every address, this gives it a free port on loopback.
import { Server } from 'node:net';

const { listen } = Server.prototype;
Server.prototype.listen = function () {
  return listen.call(this, 0, '127.0.0.1', () => process.send(this.address().port));
};
