package postgres

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"longshore.dev/longshore/internal/profile"
)

// tasksPerTrip and bytesPerTrip bound the memory of a round trip, and how long a cancelled one goes on.
const (
	tasksPerTrip = 512
	bytesPerTrip = 4 << 20
)

var (
	taskBegins = Statement{SQL: "SAVEPOINT longshore_task"}
	taskIsKept = Statement{SQL: "RELEASE longshore_task"}
	// taskIsUndone follows every task, since it is sent before the answer is known. After taskBegins it undoes nothing.
	taskIsUndone = Statement{SQL: "ROLLBACK TO longshore_task"}
)

// Outcome is how a task of TryEach ended.
type Outcome struct {
	// Affected counts the rows of its first statement. Rows holds what all of them returned, as text.
	Affected int64
	Rows     [][][]byte
	// Err is the server's error.
	Err error
}

// TryEach runs tasks in order, hundreds to a round trip. One that fails is undone, and the next still runs.
// An error from ended stops the work, and the caller must then roll back. So does a task that waits in vain.
func TryEach(ctx context.Context, tx pgx.Tx, tasks int, task func(n int) []Statement, ended func(n int, outcome Outcome) error) error {
	if _, err := ExecAll(ctx, tx, taskBegins); err != nil {
		return err
	}
	for done := 0; done < tasks; {
		var trip [][]Statement
		for size := 0; done+len(trip) < tasks && len(trip) < tasksPerTrip && size < bytesPerTrip; {
			statements := task(done + len(trip))
			for _, statement := range statements {
				size += statement.size()
			}
			trip = append(trip, statements)
		}
		outcomes, err := pipe(ctx, tx.Conn().PgConn(), trip)
		if err != nil {
			return err
		}
		for _, outcome := range outcomes {
			if err := ended(done, outcome); err != nil {
				return err
			}
			done++
		}
	}
	_, err := ExecAll(ctx, tx, taskIsUndone, taskIsKept)
	return err
}

func (s Statement) size() int {
	size := len(s.SQL)
	for _, arg := range s.Args {
		size += len(arg)
	}
	return size
}

func pipe(ctx context.Context, conn *pgconn.PgConn, tasks [][]Statement) (outcomes []Outcome, err error) {
	defer profile.From(ctx).Statement(tasks[0][0].SQL)()
	pipeline := conn.StartPipeline(ctx)
	defer func() { err = cmp.Or(err, pipeline.Close()) }()
	send := func(statements ...Statement) {
		for _, s := range statements {
			pipeline.SendQueryParams(s.SQL, s.Args, s.OIDs, []int16{pgx.BinaryFormatCode}, nil)
		}
	}
	for _, statements := range tasks {
		send(taskIsUndone)
		send(statements...)
		send(taskIsKept, taskBegins)
		pipeline.SendPipelineSync() // After an error, the server passes over all before this.
	}
	if err := pipeline.Flush(); err != nil {
		return nil, err
	}
	outcomes = make([]Outcome, len(tasks))
	for n := range outcomes {
		if outcomes[n], err = readTask(pipeline); err != nil {
			return nil, err
		}
		if failure := outcomes[n].Err; IsContention(failure) || Code(failure) == QueryCanceled {
			// The tasks already sent might each wait as long, with our locks held. Only hanging up stops them.
			_ = conn.Conn().Close()
			return nil, failure
		}
	}
	return outcomes, nil
}

func readTask(pipeline *pgconn.Pipeline) (outcome Outcome, err error) {
	for n := 0; ; n++ {
		result, err := pipeline.GetResults()
		if rows, isRows := result.(*pgconn.ResultReader); isRows {
			read := rows.Read()
			if outcome.Rows, err = append(outcome.Rows, read.Rows...), read.Err; n == 1 { // The first is taskIsUndone.
				outcome.Affected = read.CommandTag.RowsAffected()
			}
		} else if err == nil {
			return outcome, nil
		}
		if server := ServerError(err); server != nil && server.SeverityUnlocalized == "ERROR" {
			outcome.Err = err
		} else if err != nil {
			return outcome, err
		}
	}
}
