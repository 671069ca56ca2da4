//go:build unix

package main

import (
	"context"
	"os/exec"
	"strings"
)

// These are the words by which a refusal names a way forward.
const (
	byRerun = "rerun"
	byUndo  = "longshore undo"
)

func namesWayForward(message string) bool {
	return strings.Contains(message, byRerun) || strings.Contains(message, byUndo)
}

// takeWayForward does what the last refusal said, before the next worker starts.
func (t *trial) takeWayForward(ctx context.Context, next *worker) {
	switch {
	case strings.Contains(t.refusal, byRerun):
		next.flags = []string{"--rerun"}
	case strings.Contains(t.refusal, byUndo):
		t.undoConversion(ctx)
	}
	t.refusal = ""
}

func (t *trial) undoConversion(ctx context.Context) {
	const leftSomeRows = 4 // The exit status where rows no longer hold their converted values.
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	undo := exec.CommandContext(ctx, t.program, "undo", t.scenario.file, "--database-url", t.urlFor(t.role))
	output, err := undo.CombinedOutput()
	t.tell("longshore undo: %.400s", output)
	if err != nil && undo.ProcessState.ExitCode() != leftSomeRows {
		t.fail("the undo that the refusal named failed: %v", err)
	}
}
