// A module that Node programs in the sandbox preload, because Node's `fetch` ignores proxy variables.
//
// NODE_USE_ENV_PROXY is no alternative: Node 20 lacks it, and with it Node 22 prints a warning in every program.

/**
 * The module does nothing until the first `fetch` call, since loading `fetch` takes time, and it leaves alone a
 * dispatcher that the program has set. Every Node on the PATH loads it, so it uses only the syntax of Node 12.
 *
 * Node does not export undici's Agent, so the class is taken from the default dispatcher. Reading `Headers` makes Node
 * load undici, which creates that dispatcher.
 */
export const NODE_FETCH_PRELOAD = `const { fetch } = globalThis;
const dispatcher = () => globalThis[Symbol.for('undici.globalDispatcher.2')] || globalThis[Symbol.for('undici.globalDispatcher.1')];
let standard, proxied;

function connect({ hostname, protocol, port, servername }, done) {
  const host = hostname.replace(/^\\[|\\]$/g, '');
  port = Number(port) || (protocol === 'https:' ? 443 : 80);
  const proxy = new URL(process.env.https_proxy);
  const path = (host.includes(':') ? '[' + host + ']' : host) + ':' + port;
  require('http')
    .request({ host: proxy.hostname, port: proxy.port, method: 'CONNECT', path, agent: false })
    .once('error', done)
    .once('connect', ({ statusCode, statusMessage }, socket) => {
      if (statusCode !== 200) return socket.destroy(), done(new Error(path + ': ' + statusMessage));
      if (protocol !== 'https:') return done(null, socket);
      const secure = require('tls').connect({ socket, host, servername: servername || (require('net').isIP(host) ? undefined : host) });
      secure.once('error', done).once('secureConnect', () => done(null, secure.off('error', done)));
    })
    .end();
}

function isProxied(input) {
  try {
    const { hostname, protocol } = new URL(input.url || input);
    const exempt = (process.env.no_proxy || '').split(',').includes(hostname.replace(/^\\[|\\]$/g, ''));
    return Boolean(process.env.https_proxy) && /^https?:$/.test(protocol) && !exempt;
  } catch {
    return false;
  }
}

if (fetch)
  globalThis.fetch = {
    fetch(input, init) {
      if ((init && init.dispatcher) || !isProxied(input)) return fetch(input, init);
      void Headers;
      standard = standard || dispatcher();
      if (!standard || standard.constructor.name !== 'Agent' || dispatcher() !== standard) return fetch(input, init);
      proxied = proxied || new standard.constructor({ connect });
      return fetch(input, { ...init, dispatcher: proxied });
    },
  }.fetch;
`;
