package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"longshore.dev/longshore/internal/postgres/localpg"
)

// usage is what one run of a contender took. CPU and memory, in bytes, are measured only for Longshore's own process.
type usage struct {
	time, cpu time.Duration
	memory    int64
}

// contend runs a contender on a database. Its files, and its output, have names that start with stem.
func (b *bench) contend(ctx context.Context, database, stem string, c contender) (usage, error) {
	commands, err := b.commands(ctx, database, stem, c)
	if err != nil {
		return usage{}, err
	}
	if c.inCluster {
		return b.apply(ctx, database, stem+".yaml", c.login())
	}
	if c.roundTrip > 0 {
		relaying, stop := context.WithCancel(ctx)
		defer stop()
		server, err := pgconn.ParseConfig(b.server.URL(database))
		if err != nil {
			return usage{}, err
		}
		network, address := pgconn.NetworkAddress(server.Host, server.Port)
		relay, err := delayed(relaying, network, address, c.roundTrip)
		if err != nil {
			return usage{}, err
		}
		commands[0].Env = append(commands[0].Env, "PGHOST="+relay.IP.String(), fmt.Sprint("PGPORT=", relay.Port))
	}
	outputs := make([][]byte, len(commands))
	var group errgroup.Group
	start := time.Now()
	for i, cmd := range commands {
		group.Go(func() (err error) {
			outputs[i], err = cmd.CombinedOutput()
			if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != c.exit {
				return errors.Join(err, fmt.Errorf("expected exit status %d:\n%s", c.exit, outputs[i]))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return usage{}, err
	}
	used := usage{time: time.Since(start)}
	if commands[0].Path == cmp.Or(c.binary, b.binary) {
		own := commands[0].ProcessState
		used.memory = peakMemory(own)
		used.cpu = own.UserTime() + own.SystemTime()
	}
	return used, os.WriteFile(filepath.Join(b.dir, stem+".log"), slices.Concat(outputs...), 0o600)
}

func (c contender) login() string { return cmp.Or(c.role, "owner") }

// commands writes a contender's manifest or scripts, and returns the processes that run them.
func (b *bench) commands(ctx context.Context, database, stem string, c contender) (commands []*exec.Cmd, err error) {
	for i, script := range c.scripts {
		name := fmt.Sprintf("%s.%d.sql", stem, i)
		err = errors.Join(err, os.WriteFile(filepath.Join(b.dir, name), []byte(script), 0o600))
		commands = append(commands, b.psql(ctx, database, c.login(), name))
	}
	if c.pgloader != "" {
		err = os.WriteFile(filepath.Join(b.dir, stem+".load"), []byte(c.pgloader), 0o600)
		commands = append(commands, b.command(ctx, database, c.login(), "pgloader", "--root-dir", filepath.Join(b.dir, "pgloader"), stem+".load"))
	}
	if len(commands) > 0 {
		return commands, err
	}
	args := strings.Fields(cmp.Or(c.args, "run"))
	if c.spec != "" {
		args, err = append(args, "-f", stem+".yaml"), os.WriteFile(filepath.Join(b.dir, stem+".yaml"), []byte(b.manifest(c)), 0o600)
	}
	return []*exec.Cmd{b.command(ctx, database, c.login(), cmp.Or(c.binary, b.binary), args...)}, err
}

func (b *bench) manifest(c contender) string {
	spec := "database: {secretName: bench}\n" + strings.TrimSpace(c.spec)
	if b.threads > 0 && c.kind == "" {
		spec += fmt.Sprintf("\nthreads: %d", b.threads)
	}
	return fmt.Sprintf("apiVersion: longshore.dev/v1alpha1\nkind: %s\nmetadata: {name: bench, namespace: default}\nspec:\n  %s\n",
		cmp.Or(c.kind, "ImportBatch"), strings.ReplaceAll(spec, "\n", "\n  "))
}

func (b *bench) command(ctx context.Context, database, role, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = b.dir
	// The user's own PG* variables could lead to a real database.
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PG") })
	cmd.Env = slices.Concat(inherited, b.server.Environment(database), []string{
		legacyVariable + "=" + b.legacyURL,
		"PGUSER=" + role, "PATH=" + b.server.Program("") + string(os.PathListSeparator) + os.Getenv("PATH"),
	})
	return cmd
}

func (b *bench) psql(ctx context.Context, database, role, file string) *exec.Cmd {
	return b.command(ctx, database, role, b.server.Program("psql"), "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set", "ON_ERROR_STOP=1", "--file", file)
}

// sql runs an untimed script as the superuser, and returns what it prints.
func (b *bench) sql(ctx context.Context, database, script string) (string, error) {
	cmd := b.psql(ctx, database, localpg.Superuser, "-")
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(script), &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("psql: %w: %s", err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}
