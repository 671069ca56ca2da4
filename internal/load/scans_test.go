package load_test

import "testing"

func TestAChunkOfUpdatesDoesNotScanTheTable(t *testing.T) {
	w := newWorld(t, `
		create table t (id int primary key, v int, required int not null);
		insert into t select n, 0, 0 from generate_series(1, 80000) n order by md5(n::text); analyze t`)
	w.numbered("id,v", 20000, "#,1")
	w.load("{operation: Update, chunkSize: 1000}").gives("20000 updated")
	w.Exec(cutOff)
	w.has("select seq_scan < 8 from pg_stat_user_tables where relname = 't'", "t")
}

func TestKeyChecksStopScanningATableThatGrows(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, boss int references t); insert into t values (0, null); analyze t")
	w.numbered("id,boss", 4000, "#,0")
	w.load("{chunkSize: 40, threads: 1}").gives("4000 inserted")
	w.Exec(cutOff)
	w.has("select seq_scan < 2000 from pg_stat_user_tables where relname = 't'", "t")
}
