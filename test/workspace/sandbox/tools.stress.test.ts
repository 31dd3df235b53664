// Real package managers and compilers in the sandbox.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { noSandbox } from '../../support/sandbox.ts';
import { serve } from '../../support/server.ts';
import { user } from '../../support/user-tools.ts';

const lacks = (program) => !process.env.CI && spawnSync('sh', ['-c', `command -v ${program}`]).status !== 0;

describe.skipIf(noSandbox || process.platform !== 'linux')("the user's caches", () => {
  test.each([true, false])('serve npm offline (overlays: %s)', async (hasOverlays) => {
    const work = user({ 'dep/package.json': '{"name":"dep","version":"1.0.0"}' }, { hasOverlays });
    const [{ integrity }] = JSON.parse(
      work.sh('export npm_config_update_notifier=false; cd ~/dep && npm pack --json && npm cache add -s dep-1.0.0.tgz'),
    );
    const root = { dependencies: { dep: '1.0.0' } };
    const dep = { version: '1.0.0', resolved: 'http://packages.invalid/dep.tgz', integrity };
    work.write('package.json', JSON.stringify(root));
    work.write(
      'package-lock.json',
      JSON.stringify({ lockfileVersion: 3, packages: { '': root, 'node_modules/dep': dep } }),
    );
    await work.outputs(['npm ci --offline --no-audit']);
    expect(work.read('node_modules/dep/package.json')).toContain('"dep"');
  });
});

describe.skipIf(noSandbox || process.platform !== 'linux')("the user's tools", () => {
  test.skipIf(lacks('mvn'))("download with Maven, from the user's mirror and through the proxy", async () => {
    const pom = (id, more = '') =>
      `<project><modelVersion>4.0.0</modelVersion>${more}<groupId>g</groupId><artifactId>${id}</artifactId><version>1</version><packaging>pom</packaging></project>`;
    const proxy = await serve(({ url }, response) =>
      response.writeHead(url.endsWith('.pom') ? 200 : 404).end(pom('parent')),
    );
    const mirror =
      '<mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>http://mirror.invalid</url></mirror></mirrors>';
    const login = '<servers><server><id>m</id><password>made-up-private</password></server></servers>';
    const work = user({ '.m2/settings.xml': `<settings>${mirror}${login}</settings>` });
    work.env.http_proxy = proxy.url;
    work.write(
      'pom.xml',
      pom('child', '<parent><groupId>g</groupId><artifactId>parent</artifactId><version>1</version></parent>'),
    );
    const [built, settings] = await work.outputs(['mvn -B validate', 'cat ~/.m2/settings.xml'], {
      allowHost: ['maven'],
    });
    expect(built).toContain('BUILD SUCCESS');
    expect(settings).not.toContain('made-up-private');
    expect([proxy.hits[0], existsSync(`${work.home}/.m2/repository`)]).toEqual([
      'http://mirror.invalid/g/parent/1/parent-1.pom',
      false,
    ]);
  });

  test.skipIf(lacks('gcc'))('run under AddressSanitizer', async () => {
    const work = user();
    work.write('a.c', 'int main(void) { return 0; }\n');
    expect(await work.outputs(['gcc -fsanitize=address a.c && ./a.out && echo ran'])).toEqual(['ran']);
  });
});
