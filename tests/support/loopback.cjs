// Preloaded with `node -r`. These packages listen on every interface and have no setting for the host.
const net = require("node:net");

const listen = net.Server.prototype.listen;

net.Server.prototype.listen = function (...given) {
  const port = Number(given[0]?.port ?? given[0]) || 0;
  // Naming a host would make binding asynchronous, and some callers read `address()` at once.
  const handle = net._createServerHandle("127.0.0.1", port, 4);
  this.once("listening", () => process.env.PORT && console.log("listening on loopback"));
  return listen.call(this, handle, given.find((argument) => typeof argument === "function"));
};
