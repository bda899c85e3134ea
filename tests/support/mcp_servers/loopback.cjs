// The reference servers listen on every interface, and have no option for the host. `node --require` loads this first.
const { Server } = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, Number(port), "127.0.0.1", rest.find((each) => typeof each === "function"));
};
