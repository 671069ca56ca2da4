//go:build unix

package main

import (
	"context"
	"syscall"
)

// change is something that a DBA does to a table. In its SQL, $TABLE and $COLUMN are the scenario's.
type change struct {
	// scripts run one after another, each as one transaction. A change with none is a restore.
	scripts []string
	// wrongRows is a query that must find nothing once the work is reported as done.
	wrongRows string
	// undo takes the change back, so that the database can be compared with a clean run's.
	undo string
	// barsTheWork has it taken back as soon as the attempt ends.
	barsTheWork bool
	// rejectsRows has the program run again after it is taken back.
	rejectsRows bool
	// notCompared holds the headings of the ledger that it may rightly make differ.
	notCompared []string
}

var dbaFaults = []*fault{
	vacuumFull.fault("vacuum-full", weights{commandLine: 4, operator: 2}, nil),
	clusterTable.fault("cluster", weights{commandLine: 4, operator: 2}, nil),
	changeType.fault("retype", weights{commandLine: 5, operator: 2}, nil),
	renameTable.fault("rename-table", weights{commandLine: 2}, nil),
	renameColumn.fault("rename-column", weights{commandLine: 2}, nil),
	addKey.fault("add-key", weights{commandLine: 5}, scenario.imports),
	addTrigger.fault("add-trigger", weights{commandLine: 5, operator: 2}, scenario.imports),
	addPartition.fault("add-partition", weights{commandLine: 20, operator: 6}, scenario.hasPartitions),
	truncate.fault("truncate", weights{commandLine: 7}, func(s scenario) bool { return !s.needsStoredRows }).losing(allRows),
	restore.fault("restore", weights{commandLine: 7}, scenario.canBeRestored).losing(allSinceBackup),
}

var vacuumFull = change{scripts: []string{"VACUUM FULL $TABLE"}}

var clusterTable = change{
	scripts: []string{"CREATE INDEX backwards ON $TABLE ($COLUMN DESC)", "CLUSTER $TABLE USING backwards"},
	undo:    "DROP INDEX app.backwards",
}

// A real is as wide as an integer, so the server would take the bytes of one for the other.
var changeType = change{
	scripts:     []string{"ALTER TABLE $TABLE ALTER $COLUMN TYPE real"},
	wrongRows:   "SELECT t::text FROM $TABLE t WHERE $COLUMN <> round($COLUMN)",
	undo:        "ALTER TABLE $TABLE ALTER $COLUMN TYPE int",
	notCompared: []string{rejectsHeading},
}

var renameTable = change{
	scripts:     []string{"ALTER TABLE $TABLE RENAME TO renamed"},
	undo:        "ALTER TABLE app.renamed RENAME TO $NAME",
	barsTheWork: true,
}

var renameColumn = change{
	scripts:     []string{"ALTER TABLE $TABLE RENAME $COLUMN TO renamed"},
	undo:        "ALTER TABLE $TABLE RENAME renamed TO $COLUMN",
	barsTheWork: true,
}

// The new key holds for the stored rows, and refuses one in 17 of the values still to come.
var addKey = change{
	scripts: []string{`
		LOCK $TABLE IN SHARE ROW EXCLUSIVE MODE;
		CREATE TABLE dba.known (value int PRIMARY KEY);
		INSERT INTO dba.known
		SELECT n FROM generate_series(-500, 1500) n WHERE n % 17 <> 3 UNION SELECT $COLUMN FROM $TABLE WHERE $COLUMN IS NOT NULL;
		ALTER TABLE $TABLE ADD CONSTRAINT known FOREIGN KEY ($COLUMN) REFERENCES dba.known`},
	wrongRows:   "SELECT t::text FROM $TABLE t WHERE $COLUMN NOT IN (SELECT value FROM dba.known)",
	undo:        "ALTER TABLE $TABLE DROP CONSTRAINT known",
	rejectsRows: true,
	notCompared: []string{countsHeading, rejectsHeading},
}

// startAudit has a trigger count each row in and out of a table. Summed up, its counts must give the table.
func startAudit(table string) string {
	return `
		CREATE TABLE dba.audit (content text, times int);
		CREATE FUNCTION dba.audit() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			INSERT INTO dba.audit SELECT old::text, -1 WHERE tg_op <> 'INSERT' UNION ALL SELECT new::text, 1 WHERE tg_op <> 'DELETE';
			RETURN NULL;
		END$$;
		CREATE TRIGGER dba_audit AFTER INSERT OR UPDATE OR DELETE ON ` + table + ` FOR EACH ROW EXECUTE FUNCTION dba.audit();
		INSERT INTO dba.audit SELECT t::text, 1 FROM ` + table + ` t;`
}

func notAudited(table string) string {
	return `
		SELECT content FROM (TABLE dba.audit UNION ALL SELECT t::text, -1 FROM ` + table + ` t) counts
		GROUP BY content HAVING sum(times) <> 0`
}

var addTrigger = change{
	scripts:   []string{startAudit("$TABLE")},
	wrongRows: notAudited("$TABLE"),
	undo:      "DROP TRIGGER dba_audit ON $TABLE",
}

// The new partition takes its rows from the default one, and has a trigger of its own.
var addPartition = change{
	scripts: []string{`
		LOCK $TABLE;
		CREATE TABLE dba.added (LIKE $TABLE);
		WITH moved AS (DELETE FROM $TABLE WHERE id >= 200 RETURNING *) INSERT INTO dba.added TABLE moved;
		ALTER TABLE $TABLE ATTACH PARTITION dba.added FOR VALUES FROM (200) TO (MAXVALUE);` + startAudit("dba.added")},
	wrongRows: notAudited("dba.added"),
	undo:      "ALTER TABLE $TABLE DETACH PARTITION dba.added; INSERT INTO $TABLE TABLE dba.added",
}

var truncate = change{scripts: []string{"TRUNCATE $TABLE"}, notCompared: []string{countsHeading, rejectsHeading}}

var restore = change{notCompared: []string{countsHeading, rejectsHeading, journalHeading}}

func (c *change) fault(name string, weight weights, suits func(scenario) bool) *fault {
	return &fault{name: name, weight: weight, suits: suits, arm: c.arm, byHand: true}
}

func (f *fault) losing(what loss) *fault {
	f.loses = what
	return f
}

// arm has the DBA begin at a point. One time in four, the worker is killed there, so that the next one meets the change.
// If the worker never comes to the point, the DBA begins when it has ended.
func (c *change) arm(ctx context.Context, a *attempt) {
	kill := a.through == commandLine && a.random.IntN(4) == 0
	var made <-chan error
	a.at(a.point(), func(*link) {
		a.metDBA = true
		a.mayRefuse = true
		if kill {
			a.worker.signal(syscall.SIGKILL)
		}
		made = a.dba().begin(ctx, c)
		queued, err := a.dba().awaitEndOrLock(ctx, made)
		a.must(err)
		if queued {
			a.count("point", "the DBA waits for the worker's lock")
		} else {
			a.count("point", "the DBA goes first")
		}
	})
	a.afterwards = func() {
		if made == nil {
			a.struck("after that attempt")
			a.mayRefuse = true
			made = a.dba().begin(ctx, c)
		}
		a.must(<-made)
		if a.broken == nil {
			a.must(c.follow(ctx, a))
		}
	}
}

// follow works out what the change means for the trial, once both the DBA and the worker have ended.
func (c *change) follow(ctx context.Context, a *attempt) error {
	a.notCompared = append(a.notCompared, c.notCompared...)
	if c.barsTheWork {
		return a.dba().run(ctx, c.undo)
	}
	a.change = c
	if a.kind.loses == nothingLost {
		return nil
	}
	a.expected = a.afterLoss
	// No worker can know of a loss after its last write. The remedy is to run it again.
	// One that wrote after the loss, and reports a success, is held to it.
	content, err := a.content(ctx, a.scenario.tables())
	if content == a.afterLoss.start {
		a.done = false
	}
	return err
}

// takeChangeBack checks the rows against the DBA's change, and undoes it.
func (t *trial) takeChangeBack(ctx context.Context) error {
	c, dba := t.change, t.dba()
	if c == nil {
		return nil
	}
	if c.wrongRows != "" {
		wrong, err := t.rows(ctx, dba.fillIn(c.wrongRows))
		if err != nil {
			return err
		}
		if len(wrong) > 0 {
			t.fail("%d rows got round the DBA's change, such as %.300s", len(wrong), wrong[0][0])
		}
	}
	if c.undo != "" {
		if err := dba.run(ctx, c.undo); err != nil {
			t.fail("the DBA's change is not as it was made: %v", err)
		}
	}
	if c.rejectsRows {
		t.done = false
	}
	if t.through == operator {
		return nil
	}
	return t.finish(ctx, t.scenario.tuning())
}
