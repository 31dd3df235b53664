// Copies what can still be read of a damaged snapshot store. The checksums and digests later reveal what was lost.
import { isDamage } from '../../core/damage.ts';
import type { Database, SqlValue } from '../../core/journal.ts';
import { migrateStore } from './store.ts';

export function salvageSnapshots(from: Database, to: Database): void {
  function read(sql: string, ...values: SqlValue[]): SqlValue[][] {
    try {
      return from.query(sql, ...values).map(Object.values);
    } catch (error) {
      if (isDamage(error)) return [];
      throw error;
    }
  }
  function copy(table: string, columns: string, where = 'true', ...values: SqlValue[]): void {
    for (const row of read(`SELECT ${columns} FROM ${table} WHERE ${where}`, ...values))
      to.query(`INSERT OR IGNORE INTO ${table} VALUES (${row.map(() => '?')})`, ...row);
  }

  // With this setting, SQLite goes on reading a file that has been truncated.
  read('PRAGMA writable_schema = ON');
  migrateStore(to);
  to.transaction(() => {
    copy('runs', 'run, ignores, bytes');
    copy('snapshots', 'run, number, step, "by"');
    copy('seals', 'run, number, sum');
    // A snapshot that has lost its checksum may have lost more, so it gets one that cannot match.
    to.exec('INSERT OR IGNORE INTO seals SELECT run, number, -1 FROM snapshots');
    for (const { run = null, number = null } of to.query('SELECT run, number FROM snapshots'))
      copy('changes', 'run, number, path, was, thing', 'run = ? AND number = ?', run, number);
    const used = to.query("SELECT DISTINCT substr(thing, -27) AS digest FROM changes WHERE thing LIKE 'file %'");
    for (const { digest = null } of used) copy('contents', 'digest, deflated', 'digest = ?', digest);
  });
}
