package step

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/sqltoken"
)

// The first words of statements.
var (
	rowWrites           = []string{"insert", "update", "delete", "merge"}
	queries             = []string{"select", "with", "values", "table"}
	transactionControls = []string{"begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release"}
)

// prepareScript fails where the server can tell, without running a script, that it would fail.
// It plans the statements up to the first that may change the schema or a setting, since the rest may depend on that.
func prepareScript(ctx context.Context, db *postgres.DB, script string) error {
	return db.Rehearse(ctx, func(tx pgx.Tx) error {
		if err := checkSyntax(ctx, tx, script); err != nil {
			return err
		}
		planning := true
		for _, statement := range statementsOf(script) {
			if slices.Contains(transactionControls, statement.verb) {
				return errEndsTransaction()
			}
			if statement.verb == "vacuum" {
				return fault.New(fault.InvalidSpec, "sql.run is one transaction, in which VACUUM cannot run")
			}
			writesRows := slices.Contains(rowWrites, statement.verb)
			if planning && (writesRows || slices.Contains(queries, statement.verb)) {
				plan := tx.Conn().PgConn().ExecParams(ctx, "EXPLAIN "+script[statement.start:statement.end], nil, nil, nil, nil)
				if _, err := plan.Close(); err != nil {
					return postgres.ExplainSQL(onLineAfter(script[:statement.start], err), script)
				}
			}
			planning = planning && writesRows // A query may call a function that does anything.
		}
		return nil
	})
}

// checkSyntax has the server parse the whole script. It does so before it refuses to prepare several statements as one.
func checkSyntax(ctx context.Context, tx pgx.Tx, script string) error {
	err := postgres.Savepoint(ctx, tx, func() error {
		_, err := tx.Conn().PgConn().Prepare(ctx, "", script+"\n;SELECT;SELECT", nil)
		return err
	})
	server := postgres.ServerError(err)
	if server == nil {
		return err
	}
	if server.Routine == "exec_parse_message" {
		return nil
	}
	return postgres.ExplainSQL(atCharacter(script, server.Position, server), script)
}

// statement is a part of a script, with its first word in lower case.
type statement struct {
	verb       string
	start, end int
}

// statementsOf cuts a script at its semicolons. It stops at a BEGIN ATOMIC body, whose own semicolons end no statement.
func statementsOf(script string) []statement {
	var statements []statement
	within := false
	brackets := 0
	for token := range sqltoken.All(script) {
		word := strings.ToLower(token.SQL)
		switch {
		case token.Blank():
			continue
		case word == "atomic":
			if within {
				return statements[:len(statements)-1]
			}
		case word == "(":
			brackets++
		case word == ")":
			brackets--
		case word == ";" && brackets == 0:
			within = false
			continue
		}
		if !within {
			statements = append(statements, statement{verb: word, start: token.Start})
			within = true
		}
		statements[len(statements)-1].end = token.End()
	}
	return statements
}
