package cli_test

import (
	"context"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"longshore.dev/longshore/internal/source/database/mysqltest"
)

// mysqlServers holds each session's *mysqltest.Server.
var mysqlServers sync.Map

func mysql(ts *testscript.TestScript, _ bool, args []string) {
	ctx := context.Background()
	if _, started := mysqlServers.Load(ts); !started {
		server, err := mysqltest.Start(ctx, mysqltest.MariaDB)
		ts.Check(err)
		ts.Defer(server.Stop)
		ts.Check(server.Exec(ctx, "", "CREATE DATABASE legacy CHARACTER SET utf8mb4"))
		ts.Setenv("SOURCE", server.URL("legacy"))
		mysqlServers.Store(ts, server)
	}
	server, _ := mysqlServers.Load(ts)
	ts.Check(server.(*mysqltest.Server).Exec(ctx, "legacy", args[0]))
}
