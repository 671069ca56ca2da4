package postgres

import (
	"bytes"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"longshore.dev/longshore/internal/profile"
)

// Statement is SQL with its parameters in binary form.
type Statement struct {
	SQL  string
	Args [][]byte
	OIDs []uint32
	// Format is that of the results: text unless set.
	Format int16
	// KeepsAll asks ExecAll for all the rows that it returns.
	KeepsAll bool
}

func (s Statement) queue(batch *pgconn.Batch) {
	batch.ExecParams(s.SQL, s.Args, s.OIDs, []int16{pgx.BinaryFormatCode}, []int16{s.Format})
}

// Query is Tx for one statement, in one round trip. The values that each is given are good only during the call.
func (db *DB) Query(ctx context.Context, statement Statement, each func([][]byte) error) error {
	defer profile.From(ctx).Statement(statement.SQL)()
	if db.open != nil {
		db.turn.Lock()
		defer db.turn.Unlock()
		return enclosed(ctx, db.open.Conn().PgConn(), []string{savepoint}, statement, release, rollbackToSavepoint, each)
	}
	conn, err := db.pool.Acquire(ctx)
	if err != nil {
		return Explain(err)
	}
	defer conn.Release()
	end := "COMMIT"
	if db.undoes {
		end = "ROLLBACK"
	}
	return enclosed(ctx, conn.Conn().PgConn(), db.begin, statement, end, "ROLLBACK", each)
}

// enclosed sends a statement between others, and runs undo if the server stopped short of the end.
func enclosed(
	ctx context.Context, conn *pgconn.PgConn, begin []string, statement Statement, end, undo string, each func([][]byte) error,
) error {
	var batch pgconn.Batch
	for _, sql := range begin {
		Statement{SQL: sql}.queue(&batch)
	}
	statement.queue(&batch)
	Statement{SQL: end}.queue(&batch)
	var refused error
	results := conn.ExecBatch(ctx, &batch)
	for n := 0; results.NextResult(); n++ {
		rows := results.ResultReader()
		for n == len(begin) && refused == nil && rows.NextRow() {
			refused = each(rows.Values())
		}
		_, _ = rows.Close() // results.Close has the error.
	}
	failure := results.Close()
	if failure == nil {
		return refused
	}
	if pgconn.SafeToRetry(failure) { // Nothing was sent, so undo would meet an outer savepoint, or none.
		return Explain(failure)
	}
	if _, err := conn.Exec(context.WithoutCancel(ctx), undo).ReadAll(); err != nil && IsRowError(failure) {
		return Explain(err)
	}
	return Explain(failure)
}

// Result is what one statement of ExecAll came to.
type Result struct {
	Affected int64
	// First is the first row that it returned, if any.
	First [][]byte
	// All is every row that it returned, if the statement asked for that.
	All [][][]byte
}

// ExecAll runs statements in one round trip. One that repeats the SQL before it is not parsed again.
func ExecAll(ctx context.Context, tx pgx.Tx, statements ...Statement) (results []Result, err error) {
	if len(statements) == 0 {
		return nil, nil
	}
	defer profile.From(ctx).Statement(statements[0].SQL)()
	var batch pgconn.Batch
	for i, s := range statements {
		if i > 0 && s.SQL == statements[i-1].SQL && slices.Equal(s.OIDs, statements[i-1].OIDs) {
			batch.ExecPrepared("", s.Args, []int16{pgx.BinaryFormatCode}, []int16{s.Format})
		} else {
			s.queue(&batch)
		}
	}
	answers := tx.Conn().PgConn().ExecBatch(ctx, &batch)
	for answers.NextResult() {
		var result Result
		rows := answers.ResultReader()
		if rows.NextRow() {
			result.First = cloneRow(rows.Values())
		}
		if statements[len(results)].KeepsAll && result.First != nil {
			result.All = append(result.All, result.First)
			for rows.NextRow() {
				result.All = append(result.All, cloneRow(rows.Values()))
			}
		}
		tag, _ := rows.Close() // answers.Close has the error.
		result.Affected = tag.RowsAffected()
		results = append(results, result)
	}
	return results, answers.Close()
}

func cloneRow(values [][]byte) [][]byte {
	cloned := make([][]byte, len(values))
	data := bytes.Join(values, nil)
	if data == nil { // An empty value must not turn into NULL.
		data = []byte{}
	}
	for i, value := range values {
		if value != nil {
			cloned[i], data = data[:len(value):len(value)], data[len(value):]
		}
	}
	return cloned
}

// PrepareAll has the server parse statements, in one round trip, and runs none of them.
func PrepareAll(ctx context.Context, tx pgx.Tx, statements ...Statement) error {
	pipeline := tx.Conn().PgConn().StartPipeline(ctx)
	for _, s := range statements {
		pipeline.SendPrepare("", s.SQL, s.OIDs)
	}
	if err := pipeline.Sync(); err != nil {
		return err
	}
	return pipeline.Close()
}
