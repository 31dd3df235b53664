import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { suite } from '../../support/runners.ts';

const SUREFIRE = '/usr/share/maven-repo/org/apache/maven/plugins/maven-surefire-plugin';

// The plugins and JUnit come from Debian's offline repository.
describe.skipIf(!process.env.CI && !existsSync(SUREFIRE))('Maven', { timeout: 300_000 }, () => {
  const newest = (plugin) =>
    `<plugin><artifactId>maven-${plugin}-plugin</artifactId><version>$(ls ${SUREFIRE.replace('surefire', plugin)} | sort -V | tail -1)</version></plugin>`;
  const POM = `<project><modelVersion>4.0.0</modelVersion><groupId>calc</groupId><artifactId>calc</artifactId><version>1</version>
    <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
    <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
    <build><plugins>${['resources', 'compiler', 'surefire'].map(newest).join('')}</plugins></build></project>`;
  const testClass = (name, body) => ({
    [`src/test/java/calc/${name}.java`]: `package calc;\nimport org.junit.*;\npublic class ${name} { ${body} }\n`,
  });
  const MVN = 'mvn --offline --quiet -Dmaven.repo.local=/usr/share/maven-repo test';

  test('names each test, a class whose set-up fails, and one that does not compile', async () => {
    const work = suite({
      ...testClass(
        'CalcTest',
        '@Test public void zero() {} @Test public void five() { Assert.fail("got -1"); } @Ignore @Test public void later() {}',
      ),
      ...testClass(
        'DbTest',
        '@BeforeClass public static void up() { throw new Error("no db"); } @Test public void a() {}',
      ),
    });
    work.sh(`cat >pom.xml <<END\n${POM}\nEND`);
    const { statuses, byId } = await work.run(MVN);
    expect(statuses).toEqual({
      'calc.CalcTest > zero': 'passed',
      'calc.CalcTest > five': 'failed',
      'calc.CalcTest > later': 'skipped',
      'calc.DbTest': 'failed',
    });
    expect([byId['calc.CalcTest > five'].message, byId['calc.DbTest'].kind]).toEqual(['got -1', 'load']);

    work.sh("echo 'class More { int a = missing(); }' >>src/test/java/calc/CalcTest.java");
    expect((await work.run(MVN)).tests).toMatchObject([{ id: 'calc.CalcTest', kind: 'load', status: 'failed' }]);
  });
});
