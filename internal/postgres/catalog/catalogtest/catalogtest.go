// Package catalogtest gives a test a database whose tables belong to an ordinary role.
package catalogtest

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

// session lets Database embed a pgtest.DB beside its own DB.
type session = pgtest.DB

// Database is one test's database. Exec, Text and Try run as Role, in a session apart from DB's.
type Database struct {
	*session
	// DB is connected as Role, which owns the database and is no superuser.
	DB   *postgres.DB
	Role string

	t pgtest.TB
}

// New creates a database and runs setupSQL in it as its owner.
func New(t pgtest.TB, setupSQL string) *Database {
	t.Helper()
	db := &Database{session: pgtest.New(t), t: t}
	db.Role = db.Name + "_owner"
	db.Exec(fmt.Sprintf("create role %[1]s login; alter database %[2]s owner to %[1]s; set role %[1]s", db.Role, db.Name))
	db.Exec(setupSQL)
	var err error
	if db.DB, err = postgres.Open(context.Background(), postgres.Config{URL: db.URLAs(db.Role)}); err != nil {
		t.Fatalf("connect: %v", err)
	}
	t.Cleanup(db.DB.Close)
	return db
}

// Admin runs statements as the superuser.
func (db *Database) Admin(sql string) {
	db.t.Helper()
	db.Exec("reset role; " + sql + "; set role " + db.Role)
}

// Commit runs work in a transaction on DB, and fails the test on an error.
func (db *Database) Commit(work func(pgx.Tx) error) {
	db.t.Helper()
	if err := db.DB.Tx(context.Background(), work); err != nil {
		db.t.Fatalf("%v", err)
	}
}

// Describe reads a table's definition.
func (db *Database) Describe(name string) (table *catalog.Table) {
	db.t.Helper()
	db.Commit(func(tx pgx.Tx) (err error) {
		table, err = catalog.Describe(context.Background(), tx, name)
		return err
	})
	return table
}
