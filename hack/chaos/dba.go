//go:build unix

package main

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// dba works on a scenario's table as its owner, on connections of its own.
type dba struct {
	lane     *lane
	scenario scenario
}

func (t *trial) dba() dba { return dba{lane: t.lane, scenario: t.scenario} }

func (d dba) url() string { return d.lane.urlFor("loader") + "&application_name=dba" }

func (d dba) backupFile() string { return filepath.Join(d.lane.dir, "backup") }

func (d dba) fillIn(sql string) string {
	s := d.scenario
	return strings.NewReplacer("$TABLE", "app."+s.table, "$NAME", s.table, "$COLUMN", s.column).Replace(sql)
}

func (d dba) run(ctx context.Context, script string) error {
	return despiteDeadlocks(func() error { return execute(ctx, d.url(), d.fillIn(script)) })
}

func (d dba) backUp(ctx context.Context) error {
	args := []string{"--format=custom", "--file", d.backupFile(), "--dbname", d.url()}
	for _, table := range d.scenario.tables() {
		args = append(args, "--table", "app."+table)
	}
	_, err := d.lane.runProgram(ctx, "pg_dump", args...)
	return err
}

func (d dba) restore(ctx context.Context) error {
	return despiteDeadlocks(func() error {
		_, err := d.lane.runProgram(ctx, "pg_restore", "--clean", "--single-transaction", "--dbname", d.url(), d.backupFile())
		return err
	})
}

// despiteDeadlocks tries again for as long as the server picks the DBA as the victim.
func despiteDeadlocks(try func() error) error {
	for {
		err := try()
		if err == nil || !strings.Contains(err.Error(), "deadlock detected") {
			return err
		}
	}
}

func (d dba) make(ctx context.Context, c *change) error {
	if c.scripts == nil {
		return d.restore(ctx)
	}
	for _, script := range c.scripts {
		if err := d.run(ctx, script); err != nil {
			return err
		}
	}
	return nil
}

// begin makes the change in the background. The channel holds the result until it is read.
func (d dba) begin(ctx context.Context, c *change) <-chan error {
	made := make(chan error, 1)
	go func() { made <- d.make(ctx, c) }()
	return made
}

// awaitEndOrLock returns when the change is made, or is queued behind a lock that only the worker's next step can free.
func (d dba) awaitEndOrLock(ctx context.Context, made <-chan error) (queued bool, err error) {
	conn, err := pgconn.Connect(ctx, d.lane.URL(d.lane.database))
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	for len(made) == 0 {
		waiting, err := rowsOf(ctx, conn, `
			SELECT pid FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = 'dba' AND wait_event_type = 'Lock'`)
		if err != nil || len(waiting) > 0 {
			return true, err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false, nil
}
