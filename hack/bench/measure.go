package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"longshore.dev/longshore/internal/postgres/localpg"
)

type bench struct {
	options
	data dataset
	dir  string
	// server is the current workload's, of servers, which are by whether their settings are stock.
	server  *localpg.Server
	servers map[bool]*localpg.Server
	written map[string]bool
	// password is every role's.
	password string
	// legacyURL is that of the workload's MariaDB, if it has one.
	legacyURL string
}

// result is what one contender's runs showed.
type result struct {
	times []time.Duration
	// cpu is of all the runs together, and peak is in bytes. Both are 0 if not measured.
	cpu   time.Duration
	peak  int64
	table string
}

func (r result) median() float64 {
	sorted := slices.Sorted(slices.Values(r.times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]).Seconds() / 2
}

// measure runs the contenders in turn, each in a fresh copy of one database.
func (b *bench) measure(ctx context.Context, w workload) ([]result, error) {
	if err := b.useServer(ctx, w.stock); err != nil {
		return nil, err
	}
	for _, in := range w.inputs {
		var err error
		switch {
		case b.written[in.name]:
		case in.exportOf != "":
			err = b.export(ctx, in)
		default:
			err = in.generate(b.data, b.dir)
		}
		if err != nil {
			return nil, err
		}
		b.written[in.name] = true
	}
	if _, err := b.sql(ctx, "postgres", "drop database if exists start; create database start owner owner;"); err != nil {
		return nil, err
	}
	setup := parents(b.data) + w.setup
	if err := os.WriteFile(filepath.Join(b.dir, w.name+".setup.sql"), []byte(setup), 0o600); err != nil {
		return nil, err
	}
	if _, err := b.sql(ctx, "start", "set role owner;"+setup); err != nil {
		return nil, err
	}
	if w.legacy != "" {
		stop, err := b.startLegacy(ctx, w.legacy)
		if err != nil {
			return nil, err
		}
		defer stop()
	}
	if w.before != nil {
		if _, err := b.contend(ctx, "start", w.name+".before", *w.before); err != nil {
			return nil, err
		}
	}
	results := make([]result, len(w.contenders))
	for run := range b.runs {
		for turn := range w.contenders {
			i := (run + turn) % len(w.contenders) // No contender always goes first.
			if err := b.once(ctx, w, w.contenders[i], &results[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", w.contenders[i].name, err)
			}
		}
		for i, r := range results {
			if r.table != results[0].table {
				return nil, fmt.Errorf("the tables differ: %s left %s; %s left %s", w.contenders[0].name, results[0].table, w.contenders[i].name, r.table)
			}
		}
	}
	// A stock server would vacuum it during another's run.
	_, err := b.sql(ctx, "postgres", "drop database work with (force);")
	return results, err
}

// useServer starts the server, unless it runs.
func (b *bench) useServer(ctx context.Context, stock bool) (err error) {
	b.server = b.servers[stock]
	if b.server != nil {
		return nil
	}
	options := localpg.Options{Listen: b.node, Password: b.password}
	if !stock {
		// Autovacuum would start at a different point of each run.
		options.Settings = map[string]string{"shared_buffers": "2GB", "max_wal_size": "16GB", "autovacuum": "off"}
	}
	if b.server, err = localpg.Start(ctx, options); err != nil {
		return err
	}
	b.servers[stock] = b.server
	_, err = b.sql(ctx, "postgres", roles(b.password))
	return err
}

// forgetInputs removes the files of a drawn table once no later workload needs them.
func (b *bench) forgetInputs(w workload, later []workload) (err error) {
	for _, in := range w.inputs {
		same := func(other input) bool { return other.name == in.name }
		needed := slices.ContainsFunc(later, func(w workload) bool { return slices.ContainsFunc(w.inputs, same) })
		if in.table == nil || b.keep != "" || needed {
			continue
		}
		for _, name := range in.names() {
			err = errors.Join(err, os.RemoveAll(filepath.Join(b.dir, name)))
		}
	}
	return err
}

func (b *bench) once(ctx context.Context, w workload, c contender, r *result) error {
	// A file copy ends with a checkpoint, so no run pays for the one before.
	const reset = "drop database if exists work with (force); create database work owner owner template start strategy file_copy;"
	if _, err := b.sql(ctx, "postgres", reset); err != nil {
		return err
	}
	if _, err := b.sql(ctx, "work", "select count(*) from item union all select count(*) from item_loc;"); err != nil {
		return err
	}
	used, err := b.contend(ctx, "work", w.name+"."+strings.ReplaceAll(strings.ToLower(c.name), " ", "-"), c)
	if err != nil {
		return err
	}
	r.times = append(r.times, used.time)
	r.cpu += used.cpu
	r.peak = max(r.peak, used.memory)
	r.table, err = b.sql(ctx, "work", fingerprint(cmp.Or(w.proof, "table item_loc")))
	return err
}

func report(out io.Writer, w workload, results []result) {
	rows, _, _ := strings.Cut(results[0].table, ",")
	fmt.Fprintf(out, "\n%s: %s (tables equal, %s)\n", w.name, w.about, rows)
	ours := results[0].median()
	for i, c := range w.contenders {
		r := results[i]
		own, verdict := "", ""
		if r.peak > 0 {
			own = fmt.Sprintf("%.2f s of CPU, %d MiB", r.cpu.Seconds()/float64(len(r.times)), r.peak>>20)
		}
		switch theirs := r.median(); {
		case c.faster > 0:
			verdict = fmt.Sprintf("longshore is %.2f× as fast; target %g×: %s", theirs/ours, c.faster, met(theirs/ours >= c.faster))
		case c.slower > 0:
			verdict = fmt.Sprintf("longshore takes %.2f× as long; target %g×: %s", ours/theirs, c.slower, met(ours/theirs <= c.slower))
		case c.inCluster && !w.contenders[0].inCluster:
			verdict = fmt.Sprintf("%+.2f s", theirs-ours)
		case c.series.name != "":
			verdict = fmt.Sprintf("%.2f× as fast as %s", results[len(results)-1].median()/theirs, w.contenders[len(results)-1].name)
		case i > 0 && w.contenders[0].series.name == "":
			verdict = fmt.Sprintf("longshore is %.2f× as fast", theirs/ours)
		case w.within > 0:
			verdict = fmt.Sprintf("target %g s: %s", w.within.Seconds(), met(ours <= w.within.Seconds()))
		}
		spread := fmt.Sprintf("(%.2f to %.2f)", slices.Min(r.times).Seconds(), slices.Max(r.times).Seconds())
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("  %-16s %7.2f s %-18s %23s  %s", c.name, r.median(), spread, own, verdict), " "))
	}
}

func met(ok bool) string {
	if ok {
		return "met"
	}
	return "MISSED"
}
