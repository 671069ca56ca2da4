//go:build unix

// Command chaos runs a seeded campaign of faults against the command line and the operator, on PostgreSQL servers
// that it starts itself. After each trial the database must be as one clean run leaves it. See docs/faults.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
)

type options struct {
	program       string
	seed          uint64
	first, trials int
	lanes         int
	onlyScenario  string
	onlyFaults    string
	onlyThrough   route
	// clusterDir is that of the hack/cluster.sh which runs the campaign, if one does.
	clusterDir string
	// patience bounds each start of the program, and each wait for the cluster. Only a hang reaches it.
	patience time.Duration
}

func main() {
	o := options{clusterDir: os.Getenv("CLUSTER_DIR")}
	flag.StringVar(&o.program, "longshore", "bin/longshore", "the program under test")
	flag.Uint64Var(&o.seed, "seed", 1, "with a trial's number, decides its scenario, its faults and their points")
	flag.IntVar(&o.first, "first", 1, "the number of the first trial")
	flag.IntVar(&o.trials, "trials", 70*operatorEvery,
		fmt.Sprintf("how many trials to run; one in %d goes through the operator", operatorEvery))
	flag.IntVar(&o.lanes, "lanes", 8, "how many trials run at once, on the command line and again through the operator")
	flag.StringVar(&o.onlyScenario, "scenario", "", "pass over the trials of other scenarios")
	flag.StringVar(&o.onlyFaults, "fault", "", "inject only these faults, with commas between them; dba stands for all of the DBA's")
	flag.StringVar((*string)(&o.onlyThrough), "through", "", "run only the trials that go through the cli, or the operator")
	flag.DurationVar(&o.patience, "patience", 2*time.Minute, "how long the program may take before it counts as hung")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

// campaign is what the trials share.
type campaign struct {
	options
	out     io.Writer
	cluster *cluster

	mutex     sync.Mutex
	cleanRuns map[cleanRunKey]func() (*cleanRun, error)
	failed    int
	// figures counts what happened, by kind and name.
	figures map[[2]string]int
}

func run(ctx context.Context, o options, out io.Writer) (err error) {
	if o.program, err = filepath.Abs(o.program); err != nil {
		return err
	}
	plans := draw(o)
	if o.clusterDir == "" {
		plans = withoutOperator(plans, out)
	}
	if len(plans) == 0 || o.lanes < 1 {
		return errors.New("the flags select no trial: docs/faults.md lists the scenarios and faults")
	}
	// Trials that harm their server queue for one that no other trial is using.
	harmless := make(chan plan, len(plans))
	harmful := make(chan plan, len(plans))
	operated := make(chan plan, len(plans))
	for _, p := range plans {
		switch {
		case p.through == operator:
			operated <- p
		case p.harmsServer():
			harmful <- p
		default:
			harmless <- p
		}
	}
	close(operated)
	close(harmless)
	close(harmful)

	c := &campaign{options: o, out: out, cleanRuns: map[cleanRunKey]func() (*cleanRun, error){}, figures: map[[2]string]int{}}
	began := time.Now()
	if len(operated) > 0 {
		if c.cluster, err = joinCluster(ctx, o.clusterDir); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for range min(o.lanes, len(operated)) {
		group.Go(func() error { return c.serve(ctx, operated, 1) })
	}
	group.Go(func() error { return c.serve(ctx, harmless, o.lanes) })
	for range (o.lanes + 3) / 4 {
		group.Go(func() error { return c.serve(ctx, harmful, 1) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := c.report(len(plans), time.Since(began)); err != nil || c.failed == 0 {
		return err
	}
	return fmt.Errorf("%d of %d trials failed", c.failed, len(plans))
}

func withoutOperator(plans []plan, out io.Writer) []plan {
	drawn := len(plans)
	plans = slices.DeleteFunc(plans, func(p plan) bool { return p.through == operator })
	if len(plans) < drawn {
		fmt.Fprintf(out, "Leaving out the trials through the operator (%d). ", drawn-len(plans))
		fmt.Fprintln(out, "They need the cluster that `make chaos` starts as root on Linux.")
	}
	return plans
}

// serve starts a server, and runs trials in so many of its databases at once.
func (c *campaign) serve(ctx context.Context, plans chan plan, lanes int) (err error) {
	if len(plans) == 0 {
		return nil
	}
	host, err := startHost(ctx)
	if err != nil {
		return err
	}
	defer func() {
		c.countContention(host)
		err = errors.Join(err, host.Stop())
	}()
	group, ctx := errgroup.WithContext(ctx)
	for i := range min(lanes, len(plans)) {
		group.Go(func() error {
			lane, err := host.newLane(ctx, fmt.Sprintf("lane_%d", i))
			if err != nil {
				return err
			}
			defer lane.close()
			for p := range plans {
				if err := c.try(ctx, lane, p); err != nil {
					return fmt.Errorf("trial %d (%s): %w", p.number, p.scenario.name, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *campaign) count(kind, name string, times int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.figures[[2]string{kind, name}] += times
}

func (c *campaign) report(trials int, took time.Duration) error {
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	keys := slices.SortedFunc(maps.Keys(c.figures), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	for _, key := range keys {
		fmt.Fprintf(table, "%s\t%s\t%d\n", key[0], key[1], c.figures[key])
	}
	fmt.Fprintf(table, "seed %d, %d trials: %d failed, in %s\n", c.seed, trials, c.failed, took.Round(time.Second))
	return table.Flush()
}
