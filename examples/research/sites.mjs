// Eight made-up products for job.yaml to compare. The site of one is down.
import { createServer } from 'node:http';

const PRODUCTS = {
  acorn: ['free', 'web', 'no'],
  birch: ['$4 a month', 'web, iOS', 'yes'],
  cedar: ['$8 a month', 'web, iOS, Android', 'yes'],
  daisy: ['$30 once', 'macOS', 'yes'],
  elder: undefined,
  fern: ['free', 'Linux, Android', 'yes'],
  gorse: ['$12 a month', 'web', 'no'],
  hazel: ['$2 a month', 'Android', 'no'],
};

function pageOf(name) {
  if (!name)
    return Object.keys(PRODUCTS)
      .map((each) => `<p><a href="/${each}">${each}</a></p>`)
      .join('');
  const [price, platforms, offline] = PRODUCTS[name] ?? [];
  return (
    price && `<h1>${name}</h1><p>Price: ${price}</p><p>Platforms: ${platforms}</p><p>Works offline: ${offline}</p>`
  );
}

createServer((request, response) => {
  const name = request.url.slice(1);
  const page = !name || Object.hasOwn(PRODUCTS, name) ? pageOf(name) : 'Not found';
  response
    .writeHead(page === 'Not found' ? 404 : page ? 200 : 503, { 'content-type': 'text/html' })
    .end(page ?? 'Down');
}).listen(8310, '127.0.0.1', () => console.log('http://127.0.0.1:8310/'));
