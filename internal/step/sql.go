package step

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
)

// runScript goes through EXECUTE because that refuses a COMMIT, which would
// part the work from its record, or commit a trial.
const runScript = `BEGIN EXECUTE %s; END`

// restoreTime bounds the care of sequences, which goes on when the step has been stopped.
const restoreTime = 20 * time.Second

// SQL runs a sql step. Ask Applied first.
func SQL(ctx context.Context, r Request) (v1alpha1.Outcome, error) {
	script := r.Step.SQL.Run
	sequences, err := positionsAtRisk(ctx, r.DB, script)
	if err != nil {
		return v1alpha1.Outcome{}, err
	}
	var mayBeKept bool
	outcome, err := r.once(ctx, "ran the SQL", func(tx pgx.Tx) error {
		err := r.keepingSession(ctx, tx, script, func() error { return execute(ctx, tx, script) })
		mayBeKept = err == nil && !r.DB.IsTrial()
		return err
	})
	if mayBeKept {
		return outcome, err
	}
	restoring, cancel := context.WithTimeout(context.WithoutCancel(ctx), restoreTime)
	defer cancel()
	return outcome, errors.Join(err, restorePositions(restoring, r.DB, sequences))
}

func execute(ctx context.Context, tx pgx.Tx, script string) error {
	if err := do(ctx, tx, runScript, script); err != nil {
		return postgres.ExplainSQL(explainScript(script, err), script)
	}
	// Deferred triggers run now, while the script's role and settings still hold.
	_, err := tx.Exec(ctx, bypass.SettleDeferred)
	return err
}

func do(ctx context.Context, tx pgx.Tx, block, argument string) error {
	_, err := tx.Exec(ctx, "DO "+postgres.Literal(fmt.Sprintf(block, postgres.Literal(argument))))
	return err
}

func explainScript(script string, err error) error {
	server := postgres.ServerError(err)
	switch {
	case server == nil:
		return err
	case server.Code == "0A000" && server.Routine == "exec_stmt_dynexecute" && strings.Contains(server.Message, "INTO"):
		return fault.New(fault.InvalidSpec, "sql.run cannot end in SELECT ... INTO: write CREATE TABLE ... AS")
	case server.Code == "0A000" && server.Routine == "exec_stmt_dynexecute" && strings.Contains(server.Message, "COPY"):
		return fault.New(fault.InvalidSpec, "sql.run cannot COPY to or from the client: use an import or an export step")
	case server.Code == "0A000" && server.Routine == "exec_stmt_dynexecute", server.Code == "2D000":
		return fault.New(fault.InvalidSpec, "sql.run is one transaction already, and none of it was kept: take BEGIN, COMMIT, ROLLBACK and SAVEPOINT out")
	case server.InternalQuery == script && server.InternalPosition > 0:
		characters := []rune(script)
		before := string(characters[:min(int(server.InternalPosition)-1, len(characters))])
		return fmt.Errorf("sql.run, line %d: %w", 1+strings.Count(before, "\n"), err)
	}
	return fmt.Errorf("sql.run: %w", err)
}
