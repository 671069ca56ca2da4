package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// alsoInCluster adds the first contender once more, through the operator, if it runs a manifest.
func (w workload) alsoInCluster() workload {
	if c := w.contenders[0]; c.args == "" && c.roundTrip == 0 {
		c.name, c.inCluster = "in a cluster", true
		w.contenders = append(slices.Clone(w.contenders), c)
	}
	return w
}

// apply times a manifest from `kubectl apply` to the end of its run, and then deletes it.
func (b *bench) apply(ctx context.Context, database, manifest, role string) (used usage, err error) {
	uri, err := url.Parse(b.server.URL(database))
	if err != nil {
		return used, err
	}
	uri.User = url.UserPassword(role, b.password)
	if _, err := b.kubectl(ctx, "create", "secret", "generic", "bench", "--from-literal", "uri="+uri.String()); err != nil {
		return used, err
	}
	defer func() {
		_, resource := b.kubectl(ctx, "delete", "--filename", manifest, "--cascade=foreground", "--ignore-not-found")
		_, secret := b.kubectl(ctx, "delete", "secret", "bench")
		err = errors.Join(err, resource, secret)
	}()
	start := time.Now()
	if _, err := b.kubectl(ctx, "apply", "--filename", manifest); err != nil {
		return used, err
	}
	outcome, err := b.kubectl(ctx, "wait", "--filename", manifest, "--timeout", "30m",
		"--for", "jsonpath={.status.run.completionTime}", "--output", "jsonpath={.status.phase}: {.status.message}")
	if err == nil && !strings.HasPrefix(outcome, "Succeeded:") {
		err = errors.New(outcome)
	}
	return usage{time: time.Since(start)}, err
}

func (b *bench) kubectl(ctx context.Context, args ...string) (string, error) {
	output, err := b.command(ctx, "", "", "kubectl", args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w: %s", args[0], err, output)
	}
	return string(output), nil
}
