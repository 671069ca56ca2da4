package currency

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
)

// dump returns the sorted rows that pg_dump saves of the user's tables.
func (b *books) dump() (string, error) {
	output, err := exec.Command(b.Server.Program("pg_dump"), "--dbname", b.URL).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output[max(0, len(output)-300):])
	}
	var rows []string
	for _, table := range strings.Split(string(output), "\nCOPY public.")[1:] {
		data, _, _ := strings.Cut(table, "\n\\.\n")
		rows = append(rows, strings.Split(data, "\n")...)
	}
	slices.Sort(rows)
	return strings.Join(rows, "\n"), nil
}

func (b *books) mustDump() string {
	rows, err := b.dump()
	equal(b.t, "pg_dump", err, nil)
	return rows
}

func TestIndexesAreRebuiltExactly(t *testing.T) {
	b := newBooks(t, generalLedger(6000))
	before, schema := b.contents(), b.SchemaDump()
	b.convert(toEuro(""))
	b.expect("SELECT report -> 'bypassed' FROM longshore.run", `["index line_account_idx"]`)
	equal(t, "schema", b.SchemaDump(), schema)
	b.undo("")
	equal(t, "after undo", b.contents(), before)
	equal(t, "schema after undo", b.SchemaDump(), schema)
}

func TestARoleThatOwnsNoTable(t *testing.T) {
	b := newBooks(t, "SELECT")
	b.Admin(generalLedger(6000) + "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO " + b.Role)
	before := b.contents()
	b.refuse(call{spec: toEuro(inChunks)}, fault.PermissionDenied, "connect as the owner, or use writeMode: Exclusive")
	equal(t, "rows", b.convert(toEuro("")).Rows.Updated, 8000)
	b.undo("")
	equal(t, "after undo", b.contents(), before)
}

func TestADumpIsAllOldOrAllNew(t *testing.T) {
	b := newBooks(t, generalLedger(6000))
	old := b.mustDump()
	began := time.Now()
	b.convert(toEuro(""))
	length, converted := time.Since(began), b.mustDump()
	const moments = 8
	for moment := range moments {
		b.undo("")
		var dumping sync.WaitGroup
		dumping.Go(func() {
			time.Sleep(length * time.Duration(moment) / moments) // The moment at which the dump starts.
			if rows, err := b.dump(); err != nil || rows != old && rows != converted {
				t.Errorf("a dump at moment %d has %d bytes of rows, neither all old nor all new: %v", moment, len(rows), err)
			}
		})
		b.convert(toEuro(""))
		dumping.Wait()
	}
}

// After a table rewrite, this snapshot would see no rows at all.
func TestAnOlderSnapshotKeepsItsRows(t *testing.T) {
	b := newBooks(t, generalLedger(6000))
	const totals = "SELECT count(*) || ' ' || sum(abs(amount)) FROM line"
	before, ctx := b.Text(totals), context.Background()
	reader, err := pgx.Connect(ctx, b.URL)
	equal(t, "connecting", err, nil)
	defer reader.Close(ctx)
	_, err = reader.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	equal(t, "taking a snapshot", err, nil)
	b.convert(toEuro(""))
	var seen string
	equal(t, "reading", reader.QueryRow(ctx, totals).Scan(&seen), nil)
	equal(t, "totals", seen, before)
}
