package currency

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
)

const exclusionViolation = "23P01"

// findUnique sets r.unique. A generated column counts as an amount, since it may follow one.
func findUnique(ctx context.Context, tx pgx.Tx, r *record) error {
	return tx.QueryRow(ctx, `
		SELECT EXISTS (
			SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND (attname = ANY ($2) OR attgenerated <> '')
			WHERE indrelid IN `+catalog.Tree("$1::oid")+` AND (indisunique OR indisexclusion) AND indimmediate
			  AND (attnum = ANY (indkey[0:indnkeyatts - 1]) OR concat(indexprs, indpred) LIKE '%:varattno ' || attnum || ' %'))`,
		r.table.OID, names(r.amountColumns())).Scan(&r.unique)
}

// writeInOrder runs an update of a unique amount. The server checks an index after each row, so it may
// refuse to turn 1000000 into 1000 before it has turned 1000 into 1. The rows then go one by one.
func writeInOrder(ctx context.Context, tx pgx.Tx, r *record, values side, update, pairing string) (written int64, err error) {
	err = postgres.Savepoint(ctx, tx, func() (err error) {
		written, err = execute(ctx, tx, update)
		return err
	})
	if code := postgres.Code(err); code != postgres.UniqueViolation && code != exclusionViolation {
		return written, err
	}
	paired := fmt.Sprintf("%s r JOIN %s t ON %s", r.Values(), r.table.Name, pairing)
	if err := tx.QueryRow(ctx, "SELECT count(*) FROM "+paired).Scan(&written); err != nil {
		return 0, err
	}
	// Refused rows are tried again while any row moves. What is left then is a true duplicate, and gets the server's own error.
	_, err = tx.Exec(ctx, "DO "+postgres.Literal(fmt.Sprintf(`
		#variable_conflict use_variable
		DECLARE
			waiting tid[] := ARRAY(SELECT r.ctid FROM %[1]s ORDER BY %[2]s);
			refused tid[];
			next_row tid;
		BEGIN
			LOOP
				refused := '{}';
				FOREACH next_row IN ARRAY waiting LOOP
					BEGIN
						%[3]s AND r.ctid = next_row;
					EXCEPTION WHEN unique_violation OR exclusion_violation THEN
						refused := refused || next_row;
					END;
				END LOOP;
				EXIT WHEN cardinality(refused) IN (0, cardinality(waiting));
				waiting := refused;
			END LOOP;
			%[3]s AND r.ctid = ANY (refused);
		END`, paired, freeingFirst(r, values), update)))
	return written, err
}

// freeingFirst is an order in which few rows have to wait: amounts that shrink from the smallest
// up, and those that grow from the largest down.
func freeingFirst(r *record, values side) string {
	var order []string
	for i, column := range r.columns {
		if isExact(column) {
			from, to := values.other().of(i), values.of(i)
			order = append(order, fmt.Sprintf("abs(r.%[1]s) * sign(abs(r.%[1]s) - abs(r.%[2]s))", from, to))
		}
	}
	return strings.Join(append(order, "r.ctid"), ", ")
}
