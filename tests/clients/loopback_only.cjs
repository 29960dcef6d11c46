// Flowise's libraries fetch a tokenizer and a list of models from the web. Loaded first, this stops them.
const dns = require("node:dns");

const isLocal = (host) => ["127.0.0.1", "localhost"].includes(host);
const { lookup } = dns;
dns.lookup = (host, ...rest) => (isLocal(host) ? lookup(host, ...rest) : rest.at(-1)(new Error(`No ${host}`)));
const { fetch } = globalThis;
globalThis.fetch = async (target, options) =>
  isLocal(new URL(target.url ?? target).hostname) ? fetch(target, options) : new Response("", { status: 404 });
