package outcome

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/load/tally"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/spool"
)

// entriesAtOnce is how many entries are completed and sent together.
const entriesAtOnce = 5000

// End is how a run has ended.
type End struct {
	Run   *ledger.Run
	Tally *tally.Tally
	// Failed says that rows may not have been reached.
	Failed bool
}

// destination takes entries in source order.
type destination interface {
	take(ctx context.Context, entries []*entry) error
	commit(ctx context.Context) error
	close()
}

// ending is one pass over all the rows.
type ending struct {
	*Keeper
	End
	db      *postgres.DB
	to      destination
	skipped tally.Skipped
	// whole says that the ledger has the entries of all the rows that earlier attempts wrote.
	whole     bool
	originals *check.Originals
}

// Finish gives every row its outcome. tx is the transaction that ends the run.
func (k *Keeper) Finish(ctx context.Context, tx pgx.Tx, end End) (err error) {
	e := &ending{Keeper: k, End: end, db: k.DB.Within(tx), skipped: tally.Skipped{}, originals: k.Files.Originals(ctx)}
	defer e.originals.Close()
	if err := end.Run.Skips().Each(ctx, tx, e.skipped.Unpack); err != nil {
		return err
	}
	sorted := spool.NewSorter(k.Scratch, sortBudget)
	defer sorted.Close()
	all := &facts{writer: sorted.Writer()}
	if err := cmp.Or(e.gather(ctx, tx, all), all.writer.Close()); err != nil {
		return err
	}
	if k.table != nil {
		e.to = tableIn{k.table, tx, end.Run}
	} else if e.to, err = createFile(ctx, k); err != nil {
		return err
	}
	defer e.to.close()
	if err := e.walk(ctx, sorted.Read()); err != nil {
		return err
	}
	return e.to.commit(ctx)
}

func (e *ending) gather(ctx context.Context, tx pgx.Tx, all *facts) error {
	if err := all.addEach(e.seen, func(seen []byte) error { return all.add(row.PositionOf(seen), asSeen, seen) }); err != nil {
		return err
	}
	err := e.Run.Outcomes().Each(ctx, tx, func(page []byte) error {
		e.whole = e.whole || len(page) == 0
		return all.addPage(page)
	})
	if err != nil {
		return err
	}
	if err := all.addEach(e.uncommitted, all.addPage); err != nil {
		return err
	}
	noted, err := e.Tally.Noted()
	if err != nil {
		return err
	}
	defer noted.Close()
	for {
		r, err := noted.Next()
		if r == nil {
			return err
		}
		if err := all.add(r.Position, asNoted, r.AppendReasons(nil)); err != nil {
			return err
		}
	}
}

// walk makes one entry of the facts about each row.
func (e *ending) walk(ctx context.Context, facts *spool.Cursor) error {
	var entries []*entry
	for more := facts.Next(); more; {
		position := binary.BigEndian.Uint32(facts.Key)
		next := &entry{source: new(row.Row)}
		for ; more && binary.BigEndian.Uint32(facts.Key) == position; more = facts.Next() {
			next.learn(facts.Key[4], bytes.Clone(facts.Value))
		}
		if err := e.complete(next); err != nil {
			return err
		}
		entries = append(entries, next)
		if len(entries) < entriesAtOnce && more {
			continue
		}
		if err := e.findIDs(ctx, e.db, entries); err != nil {
			return err
		}
		if err := e.to.take(ctx, entries); err != nil {
			return err
		}
		entries = entries[:0]
	}
	return facts.Err()
}

func (e *entry) learn(kind byte, fact []byte) {
	switch kind {
	case asSeen:
		e.source.Decode(nil, fact)
	case asWritten:
		e.decode(fact)
		e.sent = true
	default:
		var noted row.Row
		noted.DecodeReasons(fact)
		if noted.Stopped() {
			*e = entry{source: e.source, result: map[row.Verdict]string{row.Hold: Held, row.Reject: Rejected}[noted.Verdict()]}
		}
		e.reason = cmp.Or(e.reason, reasonOf(&noted))
	}
}

// complete gives a row that was neither written nor stopped its result, and one that had no cells its fields.
func (e *ending) complete(next *entry) error {
	position := next.source.Position
	cause, skipped := e.Tally.Skipped().Cause(position)
	if !skipped {
		cause, skipped = e.skipped.Cause(position)
	}
	switch done := e.Tally.Done.Has(position); {
	case skipped:
		*next = entry{source: next.source, result: Skipped, reason: cause}
	case next.result != "":
	case done && !e.whole:
		next.result = Loaded
	case e.Failed && !done:
		next.result = NotReached
	default:
		next.result = Unchanged
	}
	if next.source.Tag != nil || len(e.fields) == 0 || e.IsObject {
		return nil
	}
	cells, _, err := e.originals.Cells(next.source.Origin)
	for _, field := range e.fields {
		var text []byte
		if column := e.Files.Column(next.source.File, field); column >= 0 && column < len(cells) {
			text = cells[column]
		}
		next.source.Tag = row.AppendField(next.source.Tag, text)
	}
	return err
}

// findIDs looks, by their keys, for the stored rows of which no write has returned the id.
func (k *Keeper) findIDs(ctx context.Context, db *postgres.DB, entries []*entry) error {
	plan := k.Plan
	var sought []*row.Row
	for i, next := range entries {
		stored := slices.Contains([]string{Inserted, Updated, Unchanged, Loaded}, next.result) && !next.source.Op.Removes()
		if !stored || next.id != nil || len(k.id) == 0 || len(next.source.Values) == 0 {
			continue
		}
		key := &row.Row{Origin: row.Origin{Position: uint32(i)}, Op: row.Update, Values: make([][]byte, len(plan.Slots))}
		for part, slot := range plan.Key.Slots {
			key.Values[slot.Index] = next.source.Values[part]
		}
		sought = append(sought, key)
	}
	texts := make([]string, len(k.id))
	for i, column := range k.id {
		texts[i] = "_t." + postgres.Ident(column.Name) + "::text"
	}
	for _, group := range rowsql.Groups(plan, sought) {
		u := rowsql.New(plan, group)
		match := u.ByKey()
		sql := fmt.Sprintf("SELECT _u._i, %s FROM %s JOIN %s AS _t ON %s", strings.Join(texts, ", "), u.From(), plan.Table.Name, match)
		err := u.Query(ctx, db, sql, func(i int, id [][]byte) error {
			found := entries[group[i].Position]
			found.id = nil
			found.sent = false
			for _, part := range id {
				found.id = append(found.id, bytes.Clone(part))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
