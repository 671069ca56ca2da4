package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// ConnectSource opens one connection to a database that is only read. Unlike a target, it may be old, or a standby.
func ConnectSource(ctx context.Context, url string) (*pgx.Conn, error) {
	pool, err := poolFor(url)
	if err != nil {
		return nil, err
	}
	config := pool.ConnConfig
	config.Tracer = nil
	if config.RuntimeParams["options"] == "" {
		delete(config.RuntimeParams, "options") // PgBouncer refuses even an empty one.
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	return conn, Explain(err)
}
